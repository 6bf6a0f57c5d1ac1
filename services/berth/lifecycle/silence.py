"""Which nodes have stopped sending heartbeats."""

from collections import OrderedDict
from collections.abc import Iterable
from datetime import datetime, timedelta

from berth.model.cluster import Cluster
from berth.model.state import NodeInfo

# The reading of `Cluster.listened` at which each node falls silent. Nodes with one grace period expire
# in the order in which they were heard, so only the first need be looked at.
Expiries = OrderedDict[str, timedelta]


class Silence:
    def __init__(self, cluster: Cluster) -> None:
        settings = cluster.config.settings.lifecycle
        self.silent: set[str] = set()
        self._cluster = cluster
        self._monitor_grace = timedelta(seconds=settings.node_monitor_grace_period_seconds)
        self._startup_grace = timedelta(seconds=settings.node_startup_grace_period_seconds)
        self._running: Expiries = OrderedDict()
        self._starting: Expiries = OrderedDict()
        self._without_status: set[str] = set()
        self._renewal_awaits_tick = False
        for node in cluster.nodes.values():
            self.update(node)
        for heartbeat, name in sorted((heartbeat, name) for name, heartbeat in cluster.heartbeats.items()):
            self._watch((name,), heartbeat.listened)

    def update(self, node: NodeInfo) -> None:
        if node.node.status.condition("Ready") is None:
            self._without_status.add(node.name)
        else:
            self._without_status.discard(node.name)

    def forget(self, name: str) -> None:
        self.silent.discard(name)
        self._without_status.discard(name)
        self._running.pop(name, None)
        self._starting.pop(name, None)

    def hear(self, names: tuple[str, ...]) -> list[str]:
        """Takes each tick's heartbeats, and returns the nodes that had been silent."""
        if self._renewal_awaits_tick:
            self.renew_grace()
        self._watch(names, self._cluster.listened)
        returned = [name for name in names if name in self.silent] if self.silent else []
        self.silent.difference_update(returned)
        return returned

    def renew_grace(self) -> None:
        """Every node that is not yet silent gets its whole grace period again."""
        self._renewal_awaits_tick = self._cluster.ticked_at != self._cluster.time
        self._watch([*self._running, *self._starting], self._cluster.listened)

    def expire(self) -> list[str]:
        """Returns the nodes that have just fallen silent."""
        expired = []
        for expiries in (self._running, self._starting):
            while expiries and next(iter(expiries.values())) <= self._cluster.listened:
                expired.append(expiries.popitem(last=False)[0])
        self.silent.update(expired)
        return expired

    def next_due(self) -> datetime | None:
        cluster = self._cluster
        firsts = [next(iter(expiries.values())) for expiries in (self._running, self._starting) if expiries]
        if not firsts or not cluster.listening or cluster.ticked_at is None:
            return None
        return cluster.ticked_at + (min(firsts) - cluster.listened)

    def _watch(self, names: Iterable[str], heard: timedelta) -> None:
        running_until, starting_until = heard + self._monitor_grace, heard + self._startup_grace
        for name in names:
            self._running.pop(name, None)
            self._starting.pop(name, None)
            if name in self._without_status:
                self._starting[name] = starting_until
            else:
                self._running[name] = running_until
