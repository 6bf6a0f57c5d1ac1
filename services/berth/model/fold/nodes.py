"""How records change nodes."""

from datetime import datetime

from berth.model import records
from berth.model.cluster import Cluster
from berth.model.node import NETWORK_UNAVAILABLE, NOT_READY, TAINT_KEY_BY_CONDITION, UNREACHABLE, Node, Taint
from berth.model.resources import amounts
from berth.model.state import HeldTaint, NodeChange, NodeInfo

_NOT_READY, _UNREACHABLE = Taint(NOT_READY, "NoExecute"), Taint(UNREACHABLE, "NoExecute")
# By identity, the two taints that evict from an unready node, each with the one that it swaps with.
OPPOSITE = {_NOT_READY.identity: _UNREACHABLE, _UNREACHABLE.identity: _NOT_READY}


def condition_taints(node: Node, *, silent: bool) -> list[Taint]:
    """Silence makes a kubelet's conditions Unknown. The network's is not the kubelet's to report."""
    keys = [
        key
        for each in node.status.conditions
        if (key := TAINT_KEY_BY_CONDITION.get((each.type, each.status)))
    ]
    if silent:
        keys = [UNREACHABLE, *(key for key in keys if key == NETWORK_UNAVAILABLE)]
    return [Taint(key, "NoSchedule") for key in keys]


def held_after(decision: records.Tainted, now: datetime) -> HeldTaint:
    swapped_at = now if decision.since else None
    return HeldTaint(decision.taint, decision.since or now, decision.seq, decision.silence, swapped_at)


def applied(cluster: Cluster, node: Node) -> NodeChange:
    """Lifecycle's taints outlast any event, and a taint that stays keeps its time."""
    old = cluster.nodes.get(node.key)
    before = {held.taint.identity: held for held in old.held_taints} if old else {}
    kept = {identity: held for identity, held in before.items() if held.seq}
    for taint in node.spec.taints:
        kept.setdefault(taint.identity, _reported(taint, before, cluster.time))
    cluster.orphaned_at.pop(node.key, None)
    return _put(cluster, node, list(kept.values()))


def _reported(taint: Taint, before: dict[str, HeldTaint], now: datetime) -> HeldTaint:
    if same := before.get(taint.identity):
        return HeldTaint(taint, same.since, swapped_at=same.swapped_at)
    if (opposite := OPPOSITE.get(taint.identity)) and (replaced := before.get(opposite.identity)):
        return HeldTaint(taint, replaced.since, swapped_at=now)
    return HeldTaint(taint, now)


def deleted(cluster: Cluster, name: str) -> NodeChange:
    cluster.heartbeats.pop(name, None)
    occupied = cluster.occupancy
    if name in occupied:
        # Nodes whose pods have gone are forgotten in bulk, so that a pod's deletion need not look.
        if len(cluster.orphaned_at) > 2 * len(occupied):
            cluster.orphaned_at = {
                node: time for node, time in cluster.orphaned_at.items() if node in occupied
            }
        cluster.orphaned_at[name] = cluster.time
    return NodeChange(cluster.nodes.pop(name), None)


def decided(cluster: Cluster, decision: records.Tainted | records.Untainted) -> list[NodeChange]:
    if decision.advisory:
        return []
    info = cluster.nodes[decision.node]
    taints = _without(info, decision.taint)
    if isinstance(decision, records.Tainted):
        taints.append(held_after(decision, cluster.time))
    return [_put(cluster, info.node, taints)]


def undone(cluster: Cluster, record: records.Undone) -> list[NodeChange]:
    assert record.taint is not None
    info = cluster.nodes[record.node]
    return [_put(cluster, info.node, _without(info, record.taint))]


def _without(info: NodeInfo, taint: Taint) -> list[HeldTaint]:
    return [held for held in info.held_taints if held.taint.identity != taint.identity]


def _put(cluster: Cluster, node: Node, held_taints: list[HeldTaint]) -> NodeChange:
    taints = {held.taint.identity: held.taint for held in held_taints}
    for due in condition_taints(node, silent=any(held.silence for held in held_taints)):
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
