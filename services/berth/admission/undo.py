"""Finds the decision that an `UNDO` names, if it still stands."""

from berth.model.cluster import Cluster
from berth.model.events import Undo
from berth.model.records import Decision, Tainted, Undone, Untainted
from berth.model.state import NodeInfo, PodInfo

# How many more decisions than the cluster has pods and nodes may be noted before the index is dropped.
SLACK = 1000


class Undoer:
    """Undos come in storms, when an API server is down. The first builds an index, which the rest share."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._subjects: dict[int, str] | None = None
        self._room = 0

    def note(self, decision: Decision) -> None:
        if self._subjects is None:
            return
        subject = decision.node if isinstance(decision, Tainted | Untainted) else decision.pod
        self._subjects[decision.seq] = subject
        if len(self._subjects) > self._room:
            self._subjects = None

    def undoing(self, undo: Undo) -> Undone | None:
        pods, nodes = self._cluster.pods, self._cluster.nodes
        if self._subjects is None:
            self._subjects = _subjects_by_seq(self._cluster)
            self._room = len(self._subjects) + len(pods) + len(nodes) + SLACK
        subject = self._subjects.get(undo.seq, "")
        on_pod = _on_pod(pods[subject], undo) if subject in pods else None
        return on_pod or (_on_node(nodes[subject], undo) if subject in nodes else None)


def _subjects_by_seq(cluster: Cluster) -> dict[int, str]:
    """The key of the pod, or the name of the node, that each standing decision is about."""
    return {held.seq: name for name, node in cluster.nodes.items() for held in node.held_taints} | {
        seq: key
        for key, pod in cluster.pods.items()
        for seq in (pod.bound_seq, pod.evicted_seq, pod.nominated_seq)
        if seq
    }


def _on_pod(pod: PodInfo, undo: Undo) -> Undone | None:
    seq = undo.seq
    # Once the cluster itself reports the pod on its node, the binding is a fact.
    if pod.bound_seq == seq and pod.standing == "placed" and not pod.pod.spec.node_name:
        return Undone(seq, "Bound", pod.node, pod.key, pod.uid, reason=undo.reason)
    if pod.evicted_seq == seq:
        return Undone(seq, "Evicted", pod.node, pod.key, pod.uid, reason=undo.reason)
    if pod.nominated_seq == seq and pod.nominated:
        return Undone(seq, "Nominated", pod.nominated, pod.key, pod.uid, reason=undo.reason)
    return None


def _on_node(node: NodeInfo, undo: Undo) -> Undone | None:
    for held in node.held_taints:
        if held.seq == undo.seq:
            return Undone(undo.seq, "Tainted", node.name, taint=held.taint, reason=undo.reason)
    return None
