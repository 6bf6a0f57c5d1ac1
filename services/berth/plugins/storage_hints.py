"""The queueing hints that the volume plugins share."""

from collections.abc import Hashable, Iterator

from berth.engine.claims import claim_keys
from berth.model.state import Change, NodeChange, ObjectChange, PodInfo
from berth.model.storage import PersistentVolumeClaim
from berth.plugins.departures import changed_labels, departed
from berth.plugins.interface import BuiltIn


class StorageRule(BuiltIn):
    """Wakes a pod when one of its claims, or what stands behind it, changes. The topics are the hint."""

    def watches(self, pod: PodInfo) -> Iterator[Hashable]:
        claims = self.cluster.all(PersistentVolumeClaim)
        for key in claim_keys(pod):
            yield ("PersistentVolumeClaim", key)
            if claim := claims.get(key):
                yield ("StorageClass", claim.class_name)
                yield ("PersistentVolume", claim.spec.volume_name)

    def topics(self, change: Change) -> Iterator[Hashable]:
        if isinstance(change, ObjectChange):
            yield from (change.subject.kind, (change.subject.kind, change.subject.key))
        elif isinstance(change, NodeChange):
            if change.old and change.new and changed_labels(change):
                yield "node labels"
            if change.new is None:
                yield "node gone"
        elif (gone := departed(change)) and gone.shape.spec.volumes:
            yield "volumes released"
            yield from (("claim released", key) for key in claim_keys(gone))

    def could_help(self, pod: PodInfo, change: Change) -> bool:
        return not set(self.watches(pod)).isdisjoint(self.topics(change))
