import math
from collections import Counter
from collections.abc import Hashable, Iterator

import numpy as np

from berth.engine.arrays import Mask, Numbers
from berth.engine.claims import claim_key
from berth.engine.groups import Tagged
from berth.engine.view import Nodes
from berth.model.cluster import Cluster
from berth.model.state import NodeInfo, PodInfo
from berth.model.storage import (
    CSINode,
    PersistentVolume,
    PersistentVolumeClaim,
    PersistentVolumeSpec,
    StorageClass,
    Volume,
    VolumeAttachment,
)
from berth.plugins.interface import Check
from berth.plugins.storage_hints import StorageRule

Attachable = tuple[str, str]  # a CSI driver, and a volume of its

# The in-tree volume types that a CSI driver now serves: the field, the old provisioner and the driver.
MIGRATED = (
    ("aws_elastic_block_store", "kubernetes.io/aws-ebs", "ebs.csi.aws.com"),
    ("gce_persistent_disk", "kubernetes.io/gce-pd", "pd.csi.storage.gke.io"),
    ("azure_disk", "kubernetes.io/azure-disk", "disk.csi.azure.com"),
    ("cinder", "kubernetes.io/cinder", "cinder.csi.openstack.org"),
    ("portworx_volume", "kubernetes.io/portworx-volume", "pxd.portworx.com"),
)


class NodeVolumeLimits(StorageRule):
    """A node attaches no more volumes of a CSI driver than its CSINode allows."""

    def filter(self, pod: PodInfo, nodes: Nodes) -> Iterator[Check]:
        if not pod.shape.spec.volumes or not self.cluster.all(CSINode):
            return
        wanted = _attachables(pod, self.cluster)
        for driver in dict.fromkeys(driver for driver, _ in wanted):
            new = np.zeros(len(nodes))
            for volume in wanted:
                if volume[0] == driver:
                    new += nodes.count(Tagged(_attachments, ("volumes", driver), volume)) == 0
            room = self._limits(driver, nodes) - new - self._lingering(driver, nodes)
            yield Check(
                (new == 0) | _holds_at_most(room, driver, nodes), "node(s) exceed max volume count", True
            )

    def _limits(self, driver: str, nodes: Nodes) -> Numbers:
        def limit(node: NodeInfo) -> float:
            csi_node = self.cluster.all(CSINode).get(node.name)
            for each in csi_node.spec.drivers if csi_node else ():
                if each.name == driver and each.allocatable.count is not None:
                    return each.allocatable.count
            return math.inf

        return nodes.placements.nodes.measure((self.name, driver), limit)

    def _lingering(self, driver: str, nodes: Nodes) -> Numbers:
        """Volumes that are still attached to a node, though no pod there uses them."""
        lingering, row_of = np.zeros(len(nodes)), nodes.placements.nodes.row_of
        for attachment in self.cluster.all(VolumeAttachment).values():
            spec = attachment.spec
            volume = self.cluster.all(PersistentVolume).get(spec.source.persistent_volume_name)
            if spec.attacher == driver and spec.node_name in row_of and volume and volume.spec.csi:
                users = Tagged(_attachments, ("volumes", driver), (driver, volume.spec.csi.volume_handle))
                row = row_of[spec.node_name]
                lingering[row] += (
                    nodes.count(users)[row] == 0 if nodes.suppositions else row not in nodes.rows_of(users)
                )
        return lingering

    def watches(self, pod: PodInfo) -> Iterator[Hashable]:
        """Other pods' claims and volumes decide what counts against the limit, so any of them may help."""
        yield from ("volumes released", "CSINode", "VolumeAttachment")
        yield from ("PersistentVolumeClaim", "PersistentVolume", "StorageClass")


def _holds_at_most(room: Numbers, driver: str, nodes: Nodes) -> Mask:
    held = np.zeros(len(nodes))
    for holders in nodes.tagged(_attachments, [("count", driver)]):
        held += nodes.count(holders) * holders.tag
    if (held > room).any():
        # A volume that several pods on a node share is attached once.
        heading, placements = ("volumes", driver), nodes.placements
        shared = placements.placed.tags(_attachments).shared.get(heading, {})
        nominated = placements.nominated.tags(_attachments).by_heading.get(heading, {})
        for volume in {*shared, *nominated}:
            held -= np.maximum(nodes.count(Tagged(_attachments, heading, volume)) - 1, 0)
    return held <= room


def _attachments(pod: PodInfo, cluster: Cluster) -> list[tuple[Hashable, Hashable]]:
    volumes = _attachables(pod, cluster)
    return [
        *((("volumes", volume[0]), volume) for volume in volumes),
        *((("count", driver), count) for driver, count in Counter(driver for driver, _ in volumes).items()),
    ]


def _attachables(pod: PodInfo, cluster: Cluster) -> list[Attachable]:
    found = []
    for volume in pod.shape.spec.volumes:
        key = claim_key(pod, volume)
        claim = cluster.all(PersistentVolumeClaim).get(key or "")
        if attachable := _behind(claim, cluster) if claim else _in_tree(volume):
            found.append(attachable)
    return list(dict.fromkeys(found))


def _behind(claim: PersistentVolumeClaim, cluster: Cluster) -> Attachable | None:
    """A claim with no volume yet will get one from its class's driver."""
    if volume := cluster.all(PersistentVolume).get(claim.spec.volume_name):
        csi = volume.spec.csi
        return (csi.driver, csi.volume_handle) if csi else _in_tree(volume.spec)
    if storage_class := cluster.all(StorageClass).get(claim.class_name):
        provisioner = storage_class.provisioner
        return next(
            (driver for _, old, driver in MIGRATED if old == provisioner), provisioner
        ), f"claim {claim.key}"
    return None


def _in_tree(source: Volume | PersistentVolumeSpec) -> Attachable | None:
    for field, _, driver in MIGRATED:
        if disk := getattr(source, field):
            return driver, disk.pd_name or disk.volume_id or disk.disk_uri
    return None
