"""Carries out a `Bound`: first the storage that waited for the pod, then the pod."""

from collections.abc import Iterator, Mapping

import msgspec
from msgspec.structs import replace

from berth.bridge.api import Api, path_of
from berth.bridge.chore import Chore
from berth.bridge.errors import ObstacleError
from berth.model.cluster import Cluster
from berth.model.node import may_schedule_onto
from berth.model.records import Bound, VolumeChoice
from berth.model.state import NodeInfo, PodInfo
from berth.model.storage import SELECTED_NODE, PersistentVolume, PersistentVolumeClaim
from berth.plugins.interface import PluginError
from berth.plugins.trial import Trial

# Tells the volume controller that it may free the volume again if the claim takes another.
BOUND_BY_CONTROLLER = "pv.kubernetes.io/bound-by-controller"
BIND_TIMEOUT_SECONDS = 600


def is_unwritten(pod: PodInfo) -> bool:
    return pod.standing == "placed" and not pod.pod.spec.node_name


def bindings_that_hold(cluster: Cluster) -> Iterator[Bound]:
    """After a gap, those whose pod still passes every filter on its node.

    Undoing them all would be as safe, but would give their room to pods that came later.
    """
    unwritten = [pod for pod in cluster.pods.values() if is_unwritten(pod) and pod.node in cluster.nodes]
    if not unwritten:
        return
    trial = Trial(cluster)
    for pod in unwritten:
        trial.remove(pod)
        try:
            cycle = trial.cycle(replace(pod, standing="queued", node="", volumes=()))
        except PluginError:
            continue
        if cycle.feasible[cycle.nodes.placements.nodes.row_of[pod.node]]:
            trial.place(pod, pod.node)
            unchecked = tuple(pod.shape.requests.keys() - cycle.profile.checked_requests(pod).keys())
            yield Bound(
                pod.key, pod.uid, pod.node, pod.volumes, unchecked, seq=pod.bound_seq, basis=cluster.seq
            )


class Binding(Chore):
    def __init__(self, api: Api, cluster: Cluster, decision: Bound) -> None:
        super().__init__(api, cluster)
        self.identity = decision.seq
        self._decision = decision
        # By claim, the version that the write for it made.
        self._written: dict[str, int] = {}

    def decisions(self) -> list[int]:
        return [self._decision.seq]

    async def do(self) -> bool:
        pod = self.cluster.pods[self._decision.pod]
        node = self._node_for(pod)
        if not all([await self._is_stored(choice, node) for choice in self._decision.volumes]):
            if pod.placed_at and (self.cluster.time - pod.placed_at).total_seconds() > self._patience(pod):
                raise ObstacleError("its claims were not bound in time")
            return False
        binding = {
            "metadata": {"name": pod.pod.metadata.name, "uid": pod.uid},
            "target": {"kind": "Node", "name": node.name},
        }
        await self.api.call("POST", f"{path_of('Pod', pod.key)}/binding", binding)
        await self.mention(pod, "Binding", "Scheduled", f"Successfully assigned {pod.key} to {node.name}")
        return True

    def _node_for(self, pod: PodInfo) -> NodeInfo:
        """The API server checks none of this, and a binding may have had to wait."""
        node = self.cluster.nodes.get(pod.node)
        if pod.terminating:
            raise ObstacleError("the pod is terminating")
        if node is None or node.spec_seq > self._decision.basis:
            raise ObstacleError(f"node {pod.node} has {'changed' if node else 'gone'}")
        requested = self.cluster.on(node.name).requested
        for resource in sorted(pod.shape.requests.keys() - self._decision.unchecked):
            if requested[resource] > node.allocatable.get(resource, 0):
                raise ObstacleError(f"node {node.name} is now short of {resource}")
        lifted = [taint for taint in node.node.spec.taints if taint not in node.taints]
        if not may_schedule_onto(lifted, pod.shape.spec.tolerations):
            raise ObstacleError(f"node {node.name} has not lost its taint yet", passing=True)
        return node

    async def _is_stored(self, choice: VolumeChoice, node: NodeInfo) -> bool:
        claim = self.cluster.all(PersistentVolumeClaim).get(choice.claim)
        if claim is None:
            raise ObstacleError(f"claim {choice.claim} has gone")
        if claim.is_bound:
            return self._reaches(claim, node)
        if choice.volume:
            await self._set_aside(choice.volume, claim)
        else:
            await self._select(node.name, claim)
        return False

    def _reaches(self, claim: PersistentVolumeClaim, node: NodeInfo) -> bool:
        volume = self.cluster.all(PersistentVolume).get(claim.spec.volume_name)
        required = volume.spec.node_affinity.required if volume else None
        if required and not required.matches(node.name, node.labels):
            raise ObstacleError(f"the volume of claim {claim.key} cannot be reached from node {node.name}")
        return volume is not None

    async def _set_aside(self, name: str, claim: PersistentVolumeClaim) -> None:
        volume, metadata = self.cluster.all(PersistentVolume).get(name), claim.metadata
        if volume is None:
            raise ObstacleError(f"volume {name} has gone")
        holder = volume.spec.claim_ref
        if holder and (
            f"{holder.namespace}/{holder.name}" != claim.key or holder.uid not in ("", metadata.uid)
        ):
            raise ObstacleError(f"volume {name} went to another claim")
        if not (holder and holder.uid) and claim.key not in self._written:
            reference = {"apiVersion": "v1", "kind": claim.kind, "namespace": metadata.namespace}
            spec = {"claimRef": reference | {"name": metadata.name, "uid": metadata.uid}}
            await self._write(volume, claim, {} if holder else {BOUND_BY_CONTROLLER: "yes"}, spec)

    async def _select(self, node: str, claim: PersistentVolumeClaim) -> None:
        """A provisioner that cannot serve the node says so by taking the annotation off."""
        selected, written = claim.metadata.annotations.get(SELECTED_NODE), self._written.get(claim.key)
        if selected is None and written is None:
            await self._write(claim, claim, {SELECTED_NODE: node}, {})
        elif selected != node and int(claim.metadata.resource_version) >= (written or 0):
            raise ObstacleError(f"claim {claim.key} could not be provisioned for node {node}")

    async def _write(
        self,
        target: PersistentVolume | PersistentVolumeClaim,
        claim: PersistentVolumeClaim,
        annotations: dict[str, str],
        spec: Mapping[str, object],
    ) -> None:
        metadata = {"resourceVersion": target.metadata.resource_version, "annotations": annotations}
        answer = await self.api.call(
            "PATCH", path_of(target.kind, target.key), {"metadata": metadata, "spec": spec}
        )
        self._written[claim.key] = int(msgspec.json.decode(answer)["metadata"]["resourceVersion"])

    def _patience(self, pod: PodInfo) -> int:
        limits = (
            plugin.args.get("bindTimeoutSeconds")
            for profile in self.cluster.config.scheduler.profiles
            for plugin in profile.plugin_config
            if (profile.scheduler_name, plugin.name) == (pod.shape.scheduler_name, "VolumeBinding")
        )
        return next((limit for limit in limits if limit is not None), BIND_TIMEOUT_SECONDS)
