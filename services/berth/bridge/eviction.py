"""Carries out an `Evicted`, in the way of the Kubernetes component that would have decided it."""

from berth.bridge.api import Api, path_of
from berth.bridge.chore import Chore, timestamp
from berth.bridge.errors import NOT_FOUND, ApiError
from berth.lifecycle.evictions import BY_NODE_DELETION
from berth.model.cluster import Cluster
from berth.model.records import Evicted
from berth.model.state import PodInfo


def resting_on_eviction(cluster: Cluster, victim: PodInfo) -> list[int]:
    """The eviction, and the nomination that came with it: its pod would wait for room that never comes."""
    nominees = cluster.nominees.get(victim.node, {}).values() if victim.preempted else ()
    earlier = [pod.nominated_seq for pod in nominees if 0 < pod.nominated_seq < victim.evicted_seq]
    return [victim.evicted_seq, *sorted(earlier)[-1:]]


class Eviction(Chore):
    def __init__(self, api: Api, cluster: Cluster, decision: Evicted) -> None:
        super().__init__(api, cluster)
        self.identity = decision.seq
        self._decision = decision
        self._pod = cluster.pods[decision.pod]

    def decisions(self) -> list[int]:
        return resting_on_eviction(self.cluster, self._pod)

    async def do(self) -> bool:
        pod, decision = self._pod, self._decision
        try:
            if decision.service == "descheduler":
                await self._evict()
                await self.mention(pod, "Descheduled", decision.reason, decision.message)
            elif decision.service == "scheduler":
                # As upstream, by uid: the victim's owner may have no right to know the preemptor's name.
                preemptor = self.cluster.pods.get(decision.preemptor)
                note = f"Preempted by {f'pod {preemptor.uid}' if preemptor else 'a pod'} on node {pod.node}"
                await self._delete(
                    "PreemptionByScheduler", "berth: preempting to accommodate a higher priority pod"
                )
                await self.mention(pod, "Preempting", "Preempted", note)
            else:
                await self._delete(decision.reason, f"berth: {decision.message}")
                await self.mention(pod, "Evicting", decision.reason, f"Deleted, since {decision.message}")
        except ApiError as error:
            if error.code != NOT_FOUND:
                raise
        return True

    async def _evict(self) -> None:
        """The API server weighs the disruption budgets once more."""
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": self._pod.pod.metadata.name},
            "deleteOptions": {"preconditions": {"uid": self._pod.uid}},
        }
        await self.api.call("POST", f"{path_of('Pod', self._pod.key)}/eviction", eviction)

    async def _delete(self, reason: str, message: str) -> None:
        """A Job's failure policy reads the condition. No kubelet is left to finish a deleted node's pod."""
        condition = {"type": "DisruptionTarget", "status": "True", "reason": reason, "message": message}
        await self.set_status(self._pod, {"conditions": [condition | {"lastTransitionTime": timestamp()}]})
        at_once = {"gracePeriodSeconds": 0} if reason == BY_NODE_DELETION else {}
        options = {"preconditions": {"uid": self._pod.uid}, **at_once}
        await self.api.call("DELETE", path_of("Pod", self._pod.key), options)
