"""How records change nodes."""

from berth.model import records
from berth.model.cluster import Cluster
from berth.model.node import TAINT_KEY_BY_CONDITION, Node, Taint
from berth.model.resources import amounts
from berth.model.state import HeldTaint, NodeChange, NodeInfo


def applied(cluster: Cluster, node: Node) -> NodeChange:
    """Lifecycle's taints outlast any event, and a taint that stays keeps its time."""
    old = cluster.nodes.get(node.key)
    before = {held.taint.identity: held for held in old.held_taints} if old else {}
    kept = {identity: held for identity, held in before.items() if held.seq}
    for taint in node.spec.taints:
        since = before[taint.identity].since if taint.identity in before else cluster.time
        kept.setdefault(taint.identity, HeldTaint(taint, since))
    return _put(cluster, node, list(kept.values()))


def deleted(cluster: Cluster, name: str) -> NodeChange:
    cluster.heartbeats.pop(name, None)
    return NodeChange(cluster.nodes.pop(name), None)


def decided(cluster: Cluster, decision: records.Tainted | records.Untainted) -> list[NodeChange]:
    if decision.advisory:
        return []
    info = cluster.nodes[decision.node]
    taints = _without(info, decision.taint)
    if isinstance(decision, records.Tainted):
        taints.append(
            HeldTaint(decision.taint, decision.since or cluster.time, decision.seq, decision.silence)
        )
    return [_put(cluster, info.node, taints)]


def undone(cluster: Cluster, record: records.Undone) -> list[NodeChange]:
    assert record.taint is not None
    info = cluster.nodes[record.node]
    return [_put(cluster, info.node, _without(info, record.taint))]


def _without(info: NodeInfo, taint: Taint) -> list[HeldTaint]:
    return [held for held in info.held_taints if held.taint.identity != taint.identity]


def _put(cluster: Cluster, node: Node, held_taints: list[HeldTaint]) -> NodeChange:
    taints = {held.taint.identity: held.taint for held in held_taints}
    for condition in node.status.conditions:
        if key := TAINT_KEY_BY_CONDITION.get((condition.type, condition.status)):
            due = Taint(key, "NoSchedule")
            taints.setdefault(due.identity, due)
    in_order = tuple(taints[identity] for identity in sorted(taints))

    old = cluster.nodes.get(node.key)
    spec = (node.metadata.labels, in_order, node.spec.unschedulable)
    new = cluster.nodes[node.key] = NodeInfo(
        name=node.key,
        node=node,
        allocatable=amounts(node.status.allocatable or node.status.capacity),
        held_taints=tuple(held_taints),
        taints=in_order,
        arrived_at=old.arrived_at if old else cluster.time,
        spec_seq=old.spec_seq if old and spec == (old.labels, old.taints, old.cordoned) else cluster.seq,
    )
    return NodeChange(old, new)
