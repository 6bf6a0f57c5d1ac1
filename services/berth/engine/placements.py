"""A private copy of where pods are, which may run ahead of the fold or depart from it."""

from collections.abc import Iterator

from berth.engine.claims import claim_users
from berth.engine.lineup import Lineup
from berth.engine.node_table import NodeTable
from berth.engine.pod_table import PodTable
from berth.engine.services import ServiceIndex
from berth.model.cluster import Cluster
from berth.model.policy import Namespace, Service
from berth.model.state import NodeChange, ObjectChange, PodInfo
from berth.model.storage import CSINode, PersistentVolume, PersistentVolumeClaim, StorageClass


class Placements:
    """Objects other than pods and nodes are read from `cluster`; tell it when they change."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.nodes = NodeTable()
        for node in cluster.nodes.values():
            self.nodes.put(node)
        placed = [pod for name in cluster.nodes for pod in cluster.on(name).pods.values()]
        self.placed = PodTable(cluster, placed, [self.nodes.row_of[pod.node] for pod in placed])
        self.nominated = PodTable(cluster)
        self.lineup = Lineup(self.placed)
        self.services = ServiceIndex(cluster)
        self._pods_by_missing_node: dict[str, dict[str, PodInfo]] = {}
        self._missing_node_of: dict[str, str] = {}
        for key, pod in cluster.pods.items():
            if key not in self.placed.slot_of and pod.counts_on:
                self._add(pod)

    def put_pod(self, key: str, pod: PodInfo | None) -> None:
        if (slot := self.placed.slot_of.get(key)) is not None:
            old = self.placed.pods[slot]
            if pod is not None and pod.holds_room and _counts_the_same(old, pod):
                self.placed.pods[slot] = pod
                if old.started_at != pod.started_at:
                    self.lineup.reorder(self.nodes.row_of[pod.node])
                return
            self.placed.remove(key)
        elif key in self.nominated.slot_of:
            self.nominated.remove(key)
        elif (node := self._missing_node_of.pop(key, None)) is not None:
            del self._pods_by_missing_node[node][key]
            if not self._pods_by_missing_node[node]:
                del self._pods_by_missing_node[node]
        if pod is not None and pod.counts_on:
            self._add(pod)

    def node_changed(self, change: NodeChange) -> None:
        name = change.subject.name
        if change.new is not None:
            self.nodes.put(change.new)
            displaced = list(self._pods_by_missing_node.pop(name, {}).values())
            for pod in displaced:
                del self._missing_node_of[pod.key]
        else:
            displaced = [
                *self._clear_row(self.nodes.row_of[name]),
                *self._clear_row(len(self.nodes.nodes) - 1),
            ]
            self.nodes.remove(name)
        for pod in displaced:
            self._add(pod)

    def object_changed(self, change: ObjectChange) -> None:
        subject = change.subject
        match subject:
            case Service():
                self.services.changed(change)
            case CSINode() if subject.key in self.nodes.row_of:
                self.nodes.touch(self.nodes.row_of[subject.key])
            case Namespace() | StorageClass():
                self.placed.forget_groups()
                self.nominated.forget_groups()
            case PersistentVolumeClaim():
                self._retag_users_of(subject.key)
            case PersistentVolume():
                for key in self._claims_of(change):
                    self._retag_users_of(key)

    def _claims_of(self, change: ObjectChange) -> Iterator[str]:
        references = [
            each.spec.claim_ref for each in (change.old, change.new) if isinstance(each, PersistentVolume)
        ]
        if any(references):
            yield from (f"{reference.namespace}/{reference.name}" for reference in references if reference)
        elif self.placed.tags(claim_users).by_heading or self.nominated:
            claims = self.cluster.all(PersistentVolumeClaim)
            yield from (key for key, claim in claims.items() if claim.spec.volume_name == change.subject.key)

    def _retag_users_of(self, claim: str) -> None:
        self.placed.retag(claim_users, claim)
        self.nominated.retag(claim_users, claim)

    def _add(self, pod: PodInfo) -> None:
        row = self.nodes.row_of.get(pod.counts_on)
        if row is None:
            self._pods_by_missing_node.setdefault(pod.counts_on, {})[pod.key] = pod
            self._missing_node_of[pod.key] = pod.counts_on
        else:
            (self.placed if pod.holds_room else self.nominated).add(pod, row)

    def _clear_row(self, row: int) -> list[PodInfo]:
        return [table.remove(pod.key) for table in (self.placed, self.nominated) for pod in table.on(row)]


def _counts_the_same(old: PodInfo, new: PodInfo) -> bool:
    return (old.shape, old.node, old.terminating, old.volumes) == (
        new.shape,
        new.node,
        new.terminating,
        new.volumes,
    )
