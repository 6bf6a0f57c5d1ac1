"""Tells the cluster why a pod is pending, and where room is held for it."""

from datetime import timedelta

from berth.bridge.api import Api
from berth.bridge.chore import Chore, timestamp
from berth.model.cluster import Cluster
from berth.model.state import PodInfo, Setback

# The API server drops an Event after an hour, and berth does not try a pod that nothing could have helped.
REMIND_EVERY = timedelta(minutes=30)


def has_news(pod: PodInfo) -> bool:
    unreported = pod.nominated != pod.pod.status.nominated_node_name
    return pod.pending and not pod.terminating and (unreported or _setback_of(pod) is not None)


class Report(Chore):
    def __init__(self, api: Api, cluster: Cluster, pod: PodInfo) -> None:
        super().__init__(api, cluster)
        self._reminders = (cluster.time - pod.setback.time) // REMIND_EVERY if pod.setback else 0
        self.identity = (pod.setback, pod.nominated, self._reminders)
        self._key = pod.key

    async def do(self) -> bool:
        pod = self.cluster.pods[self._key]
        setback = _setback_of(pod)
        status: dict[str, object] = {}
        if pod.nominated != pod.pod.status.nominated_node_name:
            status["nominatedNodeName"] = pod.nominated or None
        if setback and (condition := _new_condition(pod, setback)):
            status["conditions"] = [condition]
        if status:
            # Without the version, this could land on a pod that has been bound since.
            await self.set_status(pod, status, pod.pod.metadata.resource_version)
        if setback:
            count = pod.attempts + self._reminders
            await self.post_event(pod, "Warning", "Scheduling", "FailedScheduling", setback.message, count)
        return True


def _setback_of(pod: PodInfo) -> Setback | None:
    """The API server itself marks a gated pod."""
    return pod.setback if pod.setback and pod.setback.stage != "PreEnqueue" else None


def _new_condition(pod: PodInfo, setback: Setback) -> dict[str, str] | None:
    """Autoscalers add a node for exactly the reason `Unschedulable`, which an error must not have."""
    reason = "Unschedulable" if setback.stage else "SchedulerError"
    held = pod.pod.status.condition("PodScheduled")
    condition = {"type": "PodScheduled", "status": "False", "reason": reason, "message": setback.message}
    if held is None or held.status != "False":
        return condition | {"lastTransitionTime": timestamp()}
    return None if (held.reason, held.message) == (reason, setback.message) else condition
