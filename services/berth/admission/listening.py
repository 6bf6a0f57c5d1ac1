"""Gathers heartbeats between ticks, and knows whether silence means anything."""

from datetime import datetime

from berth.model.cluster import Cluster
from berth.model.events import Alive
from berth.model.node import Lease, Node
from berth.model.records import Announced, Tick

NODE_LEASES = "kube-node-lease"


class Listener:
    def __init__(self, cluster: Cluster) -> None:
        self.heard: dict[str, None] = {}
        self._cluster = cluster
        self._renewed_at: dict[str, datetime] = {}
        self._alive_at: dict[str, datetime] = {}
        self._lapsed = False

    def hear_lease(self, lease: Lease) -> bool:
        """A Lease that is listed again, unrenewed, is no sign of life."""
        name, renewed_at = lease.metadata.name, lease.spec.renew_time
        if lease.metadata.namespace != NODE_LEASES:
            return False
        if renewed_at is not None:
            known = self._renewed_at.get(name)
            if known is not None and renewed_at <= known:
                return False
            self._renewed_at[name] = renewed_at
            if known is None and self._predates_silence(name, renewed_at):
                return False
        self.heard[name] = None
        return True

    def _predates_silence(self, name: str, renewed_at: datetime) -> bool:
        """Renewal times are not journaled, so after a restart only its taint says that a Lease is old."""
        node = self._cluster.nodes.get(name)
        return node is not None and any(
            held.silence and renewed_at < (held.swapped_at or held.since) for held in node.held_taints
        )

    def hear_status(self, old: Node, new: Node) -> None:
        """A status update counts only for a node that is already watched."""
        before, now = old.status.condition("Ready"), new.status.condition("Ready")
        posted = now is not None and (before is None or before.last_heartbeat_time != now.last_heartbeat_time)
        if posted and new.key in self._cluster.heartbeats:
            self.heard[new.key] = None

    def forget(self, node: str) -> None:
        self.heard.pop(node, None)
        self._renewed_at.pop(node, None)

    def announce(self, alive: Alive, now: datetime) -> Announced | None:
        promised = self._cluster.promised_seconds.get(alive.source, 0)
        self._lapsed |= bool(promised) and not self._is_alive(alive.source, now)
        self._alive_at[alive.source] = now
        return None if promised == alive.within_seconds else Announced(alive.source, alive.within_seconds)

    def tick(self, now: datetime, *, drained: bool) -> Tick:
        sources_alive = all(self._is_alive(source, now) for source in self._cluster.promised_seconds)
        nodes = self._cluster.nodes
        heard = tuple(name for name in self.heard if name in nodes)
        # A Lease that comes before its node counts from the node's arrival.
        self.heard = {name: None for name in self.heard if name not in nodes}
        tick = Tick(heard, listening=drained and sources_alive and not self._lapsed)
        self._lapsed = False
        return tick

    def _is_alive(self, source: str, now: datetime) -> bool:
        alive_at = self._alive_at.get(source)
        return (
            alive_at is not None
            and (now - alive_at).total_seconds() <= self._cluster.promised_seconds[source]
        )
