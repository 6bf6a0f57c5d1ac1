"""Finds the decision that an `UNDO` names, if it still stands."""

from berth.model.cluster import Cluster
from berth.model.events import Undo
from berth.model.records import Undone


def undoing(cluster: Cluster, undo: Undo) -> Undone | None:
    seq = undo.seq
    for pod in cluster.pods.values():
        # Once the cluster itself reports the pod on its node, the binding is a fact.
        if pod.bound_seq == seq and pod.standing == "placed" and not pod.pod.spec.node_name:
            return Undone(seq, "Bound", pod.node, pod.key, pod.uid, reason=undo.reason)
        if pod.evicted_seq == seq:
            return Undone(seq, "Evicted", pod.node, pod.key, pod.uid, reason=undo.reason)
        if pod.nominated_seq == seq and pod.nominated:
            return Undone(seq, "Nominated", pod.nominated, pod.key, pod.uid, reason=undo.reason)
    for node in cluster.nodes.values():
        for held in node.held_taints:
            if held.seq == seq:
                return Undone(seq, "Tainted", node.name, taint=held.taint, reason=undo.reason)
    return None
