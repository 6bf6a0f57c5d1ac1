"""Which volume suits a claim, and the volume that a driver would make for it."""

from msgspec.structs import replace

from berth.model.cluster import Cluster
from berth.model.meta import ObjectMeta
from berth.model.node import LEGACY_ZONE, ZONE
from berth.model.selectors import NodeSelector, NodeSelectorTerm, as_selector, selector_for
from berth.model.state import NodeInfo
from berth.model.storage import (
    CSINode,
    CsiSource,
    PersistentVolume,
    PersistentVolumeClaim,
    PersistentVolumeSpec,
    StorageClass,
    VolumeNodeAffinity,
)
from berth.standins.names import digest
from berth.standins.pods import marked

Topology = tuple[tuple[str, str], ...]


def suits(volume: PersistentVolume, claim: PersistentVolumeClaim) -> bool:
    wanted, offered = claim.spec, volume.spec
    return (
        volume.metadata.deletion_timestamp is None
        and volume.size >= claim.size
        and offered.volume_mode == wanted.volume_mode
        and offered.volume_attributes_class_name == wanted.volume_attributes_class_name
        and all(mode in offered.access_modes for mode in wanted.access_modes)
        and (wanted.selector is None or as_selector(wanted.selector).matches(volume.metadata.labels))
    )


def topology_at(cluster: Cluster, node: NodeInfo, provisioner: str) -> Topology:
    """The labels that the driver reports for the node, or if it reports nothing there, the zone."""
    reported = cluster.all(CSINode).get(node.name)
    drivers = reported.spec.drivers if reported else ()
    zone = (ZONE if ZONE in node.labels else LEGACY_ZONE,)
    keys = next((driver.topology_keys for driver in drivers if driver.name == provisioner), zone)
    return tuple((key, node.labels[key]) for key in keys if key in node.labels)


def topologies_for(cluster: Cluster, storage_class: StorageClass) -> list[Topology]:
    def is_allowed(node: NodeInfo) -> bool:
        return not storage_class.allowed_topologies or any(
            all(node.labels.get(each.key) in each.values for each in term.match_label_expressions)
            for term in storage_class.allowed_topologies
        )

    allowed = filter(is_allowed, cluster.nodes.values())
    found = sorted({topology_at(cluster, node, storage_class.provisioner) for node in allowed})
    return list(filter(None, found)) or found


def topology_for(claim: PersistentVolumeClaim, topologies: list[Topology]) -> Topology:
    """With no pod to go by, a StatefulSet's claims take the zones in turn, and one pod's claims share one."""
    stem, _, ordinal = claim.metadata.name.rpartition("-")
    if ordinal.isdecimal():
        return topologies[(digest(stem.rpartition("-")[2])[0] + int(ordinal)) % len(topologies)]
    return topologies[digest(claim.metadata.name)[0] % len(topologies)]


def provisioned(
    name: str, claim: PersistentVolumeClaim, provisioner: str, topology: Topology
) -> PersistentVolume:
    spec = PersistentVolumeSpec(
        access_modes=claim.spec.access_modes,
        capacity=claim.spec.resources.requests,
        storage_class_name=claim.class_name,
        volume_attributes_class_name=claim.spec.volume_attributes_class_name,
        volume_mode=claim.spec.volume_mode,
        csi=CsiSource(provisioner, name),
    )
    if topology:
        term = NodeSelectorTerm(selector_for(dict(topology)).requirements)
        spec = replace(spec, node_affinity=VolumeNodeAffinity(NodeSelector((term,))))
    return PersistentVolume(marked(ObjectMeta(name=name)), spec)
