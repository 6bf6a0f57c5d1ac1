"""Keeps each node's taints in step with its health."""

from collections import OrderedDict
from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from berth.lifecycle.advice import Advice, is_only_advised
from berth.lifecycle.evictions import Evictions
from berth.lifecycle.silence import Silence
from berth.lifecycle.taints import Checkup, unready_key
from berth.lifecycle.timers import Timers
from berth.lifecycle.zones import Zones
from berth.model.cluster import Cluster
from berth.model.fold.nodes import OPPOSITE
from berth.model.node import Taint
from berth.model.records import Tainted, Tick, Untainted
from berth.model.state import NodeChange, NodeInfo

TaintDecision = Tainted | Untainted


class Tainter:
    """Plans as records arrive, so that being asked for a plan changes nothing unless there is one."""

    def __init__(self, cluster: Cluster, evictions: Evictions) -> None:
        self.silence = Silence(cluster)
        self.zones = Zones(cluster.config.settings.lifecycle)
        # Nodes that gain no taint until then. They may still lose one.
        self.retries = Timers()
        self.changed: dict[str, None] = dict.fromkeys(sorted([*cluster.nodes, *cluster.orphaned_at]))
        self._cluster = cluster
        self._evictions = evictions
        self._advice = Advice()
        self._plans: OrderedDict[str, Sequence[TaintDecision]] = OrderedDict()
        self._unanswered: dict[str, int] = {}
        self.silence.expire()
        self.settle()
        self._recall_turns()

    def node_changed(self, change: NodeChange) -> None:
        name = change.subject.name
        self.changed[name] = None
        if change.new is None:
            self.silence.forget(name)
            self._advice.forget(name)
            self.retries.cancel(name)
        else:
            self.silence.update(change.new)

    def ticked(self, tick: Tick) -> None:
        self.changed.update(dict.fromkeys(self.silence.hear(tick.heard) + self.silence.expire()))

    def accepted(self, decision: TaintDecision) -> None:
        self._advice.note(decision, self._cluster.time)
        self._answered(decision.node)

    def refused(self, decision: TaintDecision, retry_at: datetime) -> None:
        self._answered(decision.node)
        self.retries.set(decision.node, retry_at)
        if isinstance(decision, Tainted) and decision.taint.effect == "NoExecute" and not decision.since:
            self.zones.return_turn(decision.node)

    def settle(self) -> None:
        """Nodes that changed together are all counted before any is judged."""
        names, self.changed = self.changed, {}
        nodes, was_all_down = self._cluster.nodes, self.zones.all_down
        for name in names:
            if node := nodes.get(name):
                ready = not unready_key(node.node, silent=name in self.silence.silent)
                self.zones.update(name, node.labels, ready=ready)
            else:
                self.zones.remove(name)
        self.zones.set_rates(self._cluster.time)
        if self.zones.all_down != was_all_down:
            names |= dict.fromkeys(sorted(nodes))
            if was_all_down:
                self.silence.renew_grace()
        for name in names:
            self._review(name)

    def take_plan(self) -> Sequence[TaintDecision]:
        if not self._plans:
            return ()
        name, plan = self._plans.popitem(last=False)
        self._unanswered[name] = len(plan)
        return plan

    def take_turn(self, now: datetime) -> Tainted | None:
        if (name := self.zones.take_turn(now)) is None:
            return None
        checkup = self._checkup(self._cluster.nodes[name])
        assert checkup.evicting is not None
        self._unanswered[name] = 1
        return checkup.tainted(checkup.evicting)

    def _review(self, name: str) -> None:
        self._plans.pop(name, None)
        if (node := self._cluster.nodes.get(name)) is None:
            self._evictions.threaten(name, ())
            return
        checkup = self._checkup(node)
        self._evictions.threaten(name, checkup.threats(), silent=checkup.silent)
        answered = name not in self._unanswered
        may_gain = answered and name not in self.retries.due_at
        plan: list[TaintDecision] = [*checkup.additions()] if may_gain else []
        if answered and checkup.held:
            plan += [
                replace(removal, advisory=is_only_advised(self._cluster, name, removal.taint))
                for removal in checkup.removals(swapping=may_gain)
            ]
        if plan:
            self._plans[name] = plan
        if may_gain and not plan and checkup.needs_turn():
            self.zones.enqueue(name)
        else:
            self.zones.dequeue(name)

    def _checkup(self, node: NodeInfo) -> Checkup:
        silent = node.name in self.silence.silent
        key = None if self.zones.all_down else unready_key(node.node, silent=silent)
        return Checkup(
            node.node, self._advice.taints_of(node), silent, Taint(key, "NoExecute") if key else None
        )

    def _answered(self, name: str) -> None:
        self.changed[name] = None
        if (left := self._unanswered.pop(name, 0) - 1) > 0:
            self._unanswered[name] = left

    def _recall_turns(self) -> None:
        """A restart gives no zone an early turn: its last is the time of its newest `NoExecute`."""
        turns = [
            (held.since, node.name)
            for node in self._cluster.nodes.values()
            for held in node.held_taints
            if held.seq and held.taint.identity in OPPOSITE
        ]
        for since, name in sorted(turns):
            self.zones.zone_of(name).spend_turn(since)
