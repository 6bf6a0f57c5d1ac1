"""Finds storage, on every node at once, for claims whose class is WaitForFirstConsumer."""

from collections.abc import Hashable

import numpy as np

from berth.engine.arrays import Indexes, Mask
from berth.engine.view import Nodes
from berth.model.cluster import Cluster
from berth.model.records import VolumeChoice
from berth.model.selectors import NodeSelector, NodeSelectorTerm, Requirement, as_selector
from berth.model.state import PodInfo
from berth.model.storage import (
    NO_PROVISIONER,
    SELECTED_NODE,
    CSIDriver,
    CSIStorageCapacity,
    PersistentVolume,
    PersistentVolumeClaim,
    StorageClass,
)

NO_VOLUME = -1


class LateBinding:
    """Smallest claim first, each takes the smallest volume that suits it, or else is provisioned."""

    def __init__(self, claims: list[PersistentVolumeClaim], nodes: Nodes, cluster: Cluster) -> None:
        self.servable = np.ones(len(nodes), np.bool_)
        self.has_capacity = self.servable.copy()
        self._nodes, self._cluster = nodes, cluster
        # What earlier bindings chose, which the claims and volumes themselves may not show yet.
        self._promises = nodes.placements.placed.tags(_promises).by_heading
        self._volumes: dict[str, int] = {}
        self._chosen: dict[str, Indexes] = {}

        # A claim whose node is settled already is seen to first.
        settled = {claim.key: node for claim in claims if (node := self._selected_node(claim))}
        claims = sorted(claims, key=lambda claim: -1 if claim.key in settled else claim.size)
        for claim in claims:
            chosen = np.full(len(nodes), NO_VOLUME)
            if claim.key in settled:
                self.servable &= nodes.named([settled[claim.key]])
            else:
                self._match(claim, chosen)
            self._chosen[claim.key] = chosen
        for claim in claims:
            self._provision(claim, self._chosen[claim.key] == NO_VOLUME)

    def choices(self, row: int) -> tuple[VolumeChoice, ...]:
        names = {index: name for name, index in self._volumes.items()}
        return tuple(
            VolumeChoice(claim, names.get(int(chosen[row]), "")) for claim, chosen in self._chosen.items()
        )

    def _selected_node(self, claim: PersistentVolumeClaim) -> str | None:
        promised = [node for volume, node in self._promised(("claim", claim.key)) if not volume]
        return claim.metadata.annotations.get(SELECTED_NODE) or min(promised, default=None)

    def _promised(self, heading: Hashable) -> list[tuple[str, str]]:
        return [tag for tag in self._promises.get(heading, ()) if isinstance(tag, tuple)]

    def _match(self, claim: PersistentVolumeClaim, chosen: Indexes) -> None:
        for volume in self._volumes_for(claim):
            index = self._volumes.setdefault(volume.key, len(self._volumes))
            rows = _rows_reaching(volume, self._nodes)
            rows = rows[chosen[rows] == NO_VOLUME]
            for taken in self._chosen.values():
                rows = rows[taken[rows] != index]
            chosen[rows] = index

    def _volumes_for(self, claim: PersistentVolumeClaim) -> list[PersistentVolume]:
        """A volume that is set aside for the claim is the only one it may take."""
        free = []
        for volume in self._cluster.all(PersistentVolume).values():
            if volume.class_name != claim.class_name or not _could_hold(volume, claim):
                continue
            reference = volume.spec.claim_ref
            promised = [key for key, _ in self._promised(("volume", volume.key))]
            if reference is None and not promised:
                free.append(volume)
            elif claim.key in promised or (
                reference is not None
                and f"{reference.namespace}/{reference.name}" == claim.key
                and reference.uid in ("", claim.metadata.uid)
            ):
                return [volume]
        selector = as_selector(claim.spec.selector) if claim.spec.selector else None
        suitable = [
            volume
            for volume in free
            if volume.status.phase in ("", "Available")
            and set(claim.spec.access_modes) <= set(volume.spec.access_modes)
            and (selector is None or selector.matches(volume.metadata.labels))
        ]
        return sorted(suitable, key=lambda volume: (volume.size, volume.key))

    def _provision(self, claim: PersistentVolumeClaim, unmatched: Mask) -> None:
        """A node is faulted only for the first claim that cannot be provisioned there."""
        storage_class = self._cluster.all(StorageClass)[claim.class_name]
        needed = unmatched & self.servable & self.has_capacity
        if storage_class.provisioner in ("", NO_PROVISIONER):
            self.servable &= ~needed
            return
        if storage_class.allowed_topologies:
            allowed = self._nodes.selected_by(_as_node_selector(storage_class))
            self.servable &= ~needed | allowed
            needed &= allowed
        driver = self._cluster.all(CSIDriver).get(storage_class.provisioner)
        if driver and driver.spec.storage_capacity and "storage" in claim.spec.resources.requests:
            self.has_capacity &= ~needed | self._with_capacity_for(claim)

    def _with_capacity_for(self, claim: PersistentVolumeClaim) -> Mask:
        terms = []
        for offer in self._cluster.all(CSIStorageCapacity).values():
            largest = offer.maximum_volume_size or offer.capacity
            if offer.storage_class_name == claim.class_name and largest and largest.value >= claim.size:
                requirements = as_selector(offer.node_topology).requirements
                if not requirements:
                    return np.ones(len(self._nodes), np.bool_)
                terms.append(NodeSelectorTerm(requirements))
        return self._nodes.selected_by(NodeSelector(tuple(terms)))


def usable_on(volume: PersistentVolume, nodes: Nodes) -> Mask:
    usable = np.zeros(len(nodes), np.bool_)
    usable[_rows_reaching(volume, nodes)] = True
    return usable


def _rows_reaching(volume: PersistentVolume, nodes: Nodes) -> Indexes:
    required = volume.spec.node_affinity.required

    def rows() -> Indexes:
        if required is None:
            return np.arange(len(nodes))
        # Upstream matches a volume against the node's labels alone, so `matchFields` always passes.
        by_labels = [
            nodes.meeting(NodeSelectorTerm(term.match_expressions))
            if term.match_expressions
            else np.full(len(nodes), bool(term.match_fields))
            for term in required.node_selector_terms
        ]
        return np.flatnonzero(np.any(by_labels, axis=0))

    return nodes.cached((_rows_reaching, required), rows)


def _could_hold(volume: PersistentVolume, claim: PersistentVolumeClaim) -> bool:
    return (
        volume.size >= claim.size
        and volume.spec.volume_mode == claim.spec.volume_mode
        and volume.spec.volume_attributes_class_name == claim.spec.volume_attributes_class_name
        and volume.metadata.deletion_timestamp is None
    )


def _as_node_selector(storage_class: StorageClass) -> NodeSelector:
    return NodeSelector(
        tuple(
            NodeSelectorTerm(
                tuple(Requirement(each.key, "In", each.values) for each in term.match_label_expressions)
            )
            for term in storage_class.allowed_topologies
            if all(each.values for each in term.match_label_expressions)
        )
    )


def _promises(pod: PodInfo, _: Cluster) -> list[tuple[Hashable, Hashable]]:
    return [
        *((("claim", choice.claim), (choice.volume, pod.node)) for choice in pod.volumes),
        *((("volume", choice.volume), (choice.claim, pod.node)) for choice in pod.volumes if choice.volume),
    ]
