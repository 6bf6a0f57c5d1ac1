"""Keeps each node's taints in step with its conditions."""

from collections.abc import Sequence

from berth.model.cluster import Cluster
from berth.model.node import TAINT_KEY_BY_CONDITION, UNSCHEDULABLE, Taint
from berth.model.records import Decision, Record, Tainted, Untainted
from berth.model.service import Service
from berth.model.state import Change, NodeChange

OWN_KEYS = {*TAINT_KEY_BY_CONDITION.values(), UNSCHEDULABLE}


class Lifecycle(Service):
    name = "lifecycle"

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._changed = dict.fromkeys(sorted(cluster.nodes))

    def observe(self, record: Record, changes: Sequence[Change]) -> None:
        for change in changes:
            if isinstance(change, NodeChange):
                self._changed[change.subject.name] = None

    def decide(self) -> Sequence[Decision]:
        while self._changed:
            name, _ = self._changed.popitem()
            if (node := self.cluster.nodes.get(name)) is None:
                continue
            reported = [(each.type, each.status) for each in node.node.status.conditions]
            due = [TAINT_KEY_BY_CONDITION[each] for each in reported if each in TAINT_KEY_BY_CONDITION]
            due += [UNSCHEDULABLE] if node.cordoned else []
            held = [each.taint.key for each in node.held_taints if each.taint.effect == "NoSchedule"]
            decisions: list[Decision] = [Tainted(name, Taint(k, "NoSchedule")) for k in due if k not in held]
            decisions += [Untainted(name, Taint(k, "NoSchedule")) for k in held if k in OWN_KEYS - {*due}]
            if decisions:
                return decisions
        return ()
