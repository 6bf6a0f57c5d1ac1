from collections.abc import Hashable, Iterator

import numpy as np

from berth.engine.claims import claim_keys, claim_users
from berth.engine.groups import Tagged
from berth.engine.view import Nodes
from berth.model.cluster import Cluster
from berth.model.state import PodInfo
from berth.model.storage import PersistentVolumeClaim
from berth.plugins.interface import Check, Rejection
from berth.plugins.storage_hints import StorageRule

DISK_IN_USE = "node(s) had no available disk"
CLAIM_IN_USE = (
    "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode "
    "already in-use by another pod"
)


class VolumeRestrictions(StorageRule):
    """A disk has one writer on a node, and a ReadWriteOncePod claim one user anywhere."""

    def pre_filter(self, pod: PodInfo, nodes: Nodes) -> Rejection | None:
        for volume in pod.shape.spec.volumes:
            source = volume.persistent_volume_claim
            if source and f"{pod.shape.namespace}/{source.claim_name}" not in self.cluster.all(
                PersistentVolumeClaim
            ):
                return Rejection(f'persistentvolumeclaim "{source.claim_name}" not found')
        return None

    def filter(self, pod: PodInfo, nodes: Nodes) -> Iterator[Check]:
        if not pod.shape.spec.volumes:
            return
        for disk, shareable in _disks(pod, self.cluster):
            for users in nodes.tagged(_disks, [disk]):
                if not (shareable and users.tag):
                    yield Check(nodes.count(users) == 0, DISK_IN_USE, preemption_helps=True)
        for key in claim_keys(pod):
            claim = self.cluster.all(PersistentVolumeClaim).get(key)
            if claim and "ReadWriteOncePod" in claim.spec.access_modes:
                users = Tagged(claim_users, key, None)
                shift = nodes.shift(users)
                in_use = len(nodes.rows_of(users)) + (np.zeros(len(nodes)) if shift is None else shift)
                yield Check(in_use <= 0, CLAIM_IN_USE, preemption_helps=True)

    def watches(self, pod: PodInfo) -> Iterator[Hashable]:
        yield from super().watches(pod)
        yield from (("claim released", key) for key in claim_keys(pod))
        yield "node gone"
        if any(_disks(pod, self.cluster)):
            yield "volumes released"


def _disks(pod: PodInfo, _: Cluster) -> Iterator[tuple[Hashable, Hashable]]:
    """Each inline disk, and whether the pod's use of it can be shared."""
    for volume in pod.shape.spec.volumes:
        if disk := volume.gce_persistent_disk:
            yield ("gce", disk.pd_name), disk.read_only
        if disk := volume.aws_elastic_block_store:
            yield ("ebs", disk.volume_id), False
        if disk := volume.iscsi:
            yield ("iscsi", disk.iqn), disk.read_only
        if disk := volume.rbd:
            for monitor in disk.monitors:
                yield ("rbd", monitor, disk.pool or "rbd", disk.image), disk.read_only
