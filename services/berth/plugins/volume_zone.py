from collections.abc import Hashable, Iterator

import numpy as np

from berth.engine.view import Nodes
from berth.model.node import LEGACY_REGION, LEGACY_ZONE, REGION, ZONE
from berth.model.state import PodInfo
from berth.model.storage import PersistentVolume, PersistentVolumeClaim
from berth.plugins.interface import Check, Rejection
from berth.plugins.storage_hints import StorageRule

CURRENT_LABELS = {LEGACY_ZONE: ZONE, LEGACY_REGION: REGION, ZONE: ZONE, REGION: REGION}


class VolumeZone(StorageRule):
    """A volume that is labelled with zones or regions is usable only there."""

    def pre_filter(self, pod: PodInfo, nodes: Nodes) -> Rejection | None:
        for name in self._volume_names(pod) if pod.shape.spec.volumes else ():
            if name not in self.cluster.all(PersistentVolume):
                return Rejection(f'persistentvolume "{name}" not found')
        return None

    def filter(self, pod: PodInfo, nodes: Nodes) -> Iterator[Check]:
        for name in self._volume_names(pod) if pod.shape.spec.volumes else ():
            volume = self.cluster.all(PersistentVolume).get(name)
            labels = volume.metadata.labels if volume else {}
            for key, current_key in CURRENT_LABELS.items():
                places = tuple(place.strip() for place in labels.get(key, "").split("__"))
                if all(places):
                    own, current = nodes.label(key), nodes.label(current_key)
                    there = np.where(own.ids > 0, own.among(places), current.among(places))
                    placeless = np.all([nodes.label(each).ids == 0 for each in CURRENT_LABELS], axis=0)
                    yield Check(there | placeless, "node(s) had no available volume zone")

    def _volume_names(self, pod: PodInfo) -> Iterator[str]:
        for volume in pod.shape.spec.volumes:
            if source := volume.persistent_volume_claim:
                claim = self.cluster.all(PersistentVolumeClaim).get(
                    f"{pod.shape.namespace}/{source.claim_name}"
                )
                if claim and claim.spec.volume_name:
                    yield claim.spec.volume_name

    def watches(self, pod: PodInfo) -> Iterator[Hashable]:
        yield from super().watches(pod)
        yield "node labels"
