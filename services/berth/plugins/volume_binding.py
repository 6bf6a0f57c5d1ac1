from collections.abc import Hashable, Iterator

import numpy as np

from berth.engine.claims import claim_key, claim_keys
from berth.engine.view import Nodes
from berth.model.records import VolumeChoice
from berth.model.state import PodInfo
from berth.model.storage import PersistentVolume, PersistentVolumeClaim, StorageClass, Volume
from berth.plugins.interface import Arguments, Check, Rejection
from berth.plugins.late_binding import LateBinding, usable_on
from berth.plugins.storage_hints import StorageRule


class VolumeBinding(StorageRule):
    """Bound volumes must reach the node, and claims that wait for their pod must be servable there."""

    class Args(Arguments, frozen=True):
        bind_timeout_seconds: int = 600
        shape: tuple[dict[str, int], ...] = ()

    lists_every_reason = True

    def pre_filter(self, pod: PodInfo, nodes: Nodes) -> Rejection | None:
        if not pod.shape.spec.volumes:
            return None
        for volume in pod.shape.spec.volumes:
            if fault := self._fault_in(volume, pod):
                return Rejection(fault)
        if any(not claim.is_bound and not self._waits_for_pod(claim) for claim in self._claims(pod)):
            return Rejection("pod has unbound immediate PersistentVolumeClaims")
        return None

    def filter(self, pod: PodInfo, nodes: Nodes) -> Iterator[Check]:
        if not pod.shape.spec.volumes:
            return
        reachable, existing = np.ones(len(nodes), np.bool_), np.ones(len(nodes), np.bool_)
        for claim in self._claims(pod):
            if not claim.is_bound:
                continue
            volume = self.cluster.all(PersistentVolume).get(claim.spec.volume_name)
            if volume is None:
                existing = ~reachable
                break
            reachable = reachable & usable_on(volume, nodes)
        yield Check(reachable, "node(s) didn't match PersistentVolume's node affinity")
        if late := self._late_binding(pod, nodes):
            yield Check(late.servable, "node(s) didn't find available persistent volumes to bind")
            yield Check(late.has_capacity, "node(s) did not have enough free storage")
        yield Check(existing, "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)")

    def choices(self, pod: PodInfo, nodes: Nodes, node: str) -> tuple[VolumeChoice, ...]:
        late = self._late_binding(pod, nodes) if pod.shape.spec.volumes else None
        return late.choices(nodes.placements.nodes.row_of[node]) if late else ()

    def _late_binding(self, pod: PodInfo, nodes: Nodes) -> LateBinding | None:
        waiting = [claim for claim in self._claims(pod) if self._waits_for_pod(claim)]
        return LateBinding(waiting, nodes, self.cluster) if waiting else None

    def _claims(self, pod: PodInfo) -> list[PersistentVolumeClaim]:
        claims = self.cluster.all(PersistentVolumeClaim)
        return [claims[key] for key in dict.fromkeys(claim_keys(pod)) if key in claims]

    def _waits_for_pod(self, claim: PersistentVolumeClaim) -> bool:
        storage_class = self.cluster.all(StorageClass).get(claim.class_name)
        late = storage_class is not None and storage_class.volume_binding_mode == "WaitForFirstConsumer"
        return late and not claim.spec.volume_name

    def _fault_in(self, volume: Volume, pod: PodInfo) -> str | None:
        if (key := claim_key(pod, volume)) is None:
            return None
        claim, name = self.cluster.all(PersistentVolumeClaim).get(key), key.partition("/")[2]
        if claim is None and volume.ephemeral:
            return f'waiting for ephemeral volume controller to create the persistentvolumeclaim "{name}"'
        if claim is None:
            return f'persistentvolumeclaim "{name}" not found'
        if claim.status.phase == "Lost":
            lost = claim.spec.volume_name
            return f'persistentvolumeclaim "{name}" bound to non-existent persistentvolume "{lost}"'
        if claim.metadata.deletion_timestamp:
            return f'persistentvolumeclaim "{name}" is being deleted'
        owner = claim.metadata.controller
        if volume.ephemeral and (owner is None or owner.uid != pod.uid):
            return f"PVC {key} was not created for pod {pod.key} (pod is not owner)"
        return None

    def watches(self, pod: PodInfo) -> Iterator[Hashable]:
        yield from super().watches(pod)
        yield "node labels"
        if any(map(self._waits_for_pod, self._claims(pod))):
            yield from (
                "PersistentVolume",
                "CSIStorageCapacity",
                "CSIDriver",
                "volumes released",
                "node gone",
            )
