"""Passes records to the tainter and to the eviction timers, and knows when they may act."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from berth.lifecycle.evictions import Evictions
from berth.lifecycle.tainter import Tainter
from berth.model.cluster import Cluster
from berth.model.records import (
    BEGINNING,
    Decision,
    Evicted,
    Record,
    Refused,
    Tainted,
    Tick,
    Undone,
    Untainted,
)
from berth.model.service import Service
from berth.model.state import Change, NodeChange, PodChange

# Long enough for the next tick to bring the heartbeat that admission had already heard.
RETRY_AFTER_REFUSAL = timedelta(seconds=1)
RETRY_AFTER_UNDO = timedelta(seconds=60)

_NOTED = {Tick, Tainted, Untainted, Evicted, Refused, Undone}


class Lifecycle(Service):
    name = "lifecycle"

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._evictions = Evictions(cluster)
        self._tainter = Tainter(cluster, self._evictions)

    def observe(self, record: Record, changes: Sequence[Change]) -> None:
        tainter, evictions = self._tainter, self._evictions
        if type(record) in _NOTED:
            self._note(record)
        for change in changes:
            if type(change) is PodChange:
                if evictions.threats:
                    evictions.pod_changed(change)
            elif type(change) is NodeChange:
                tainter.node_changed(change)
        if tainter.retries.due_at or evictions.retries.due_at:
            self._retry()
        if tainter.changed and not self.cluster.syncs:
            tainter.settle()

    def decide(self) -> Sequence[Decision]:
        if plan := self._tainter.take_plan():
            return plan
        cluster = self.cluster
        # Only a tick says whether berth was listening, and the first record after an outage may not be one.
        now = cluster.ticked_at if cluster.heartbeats and cluster.ticked_at else cluster.time
        trusted_from = self._trusted_from()
        if trusted_from is None or now < trusted_from:
            return ()
        decision = self._tainter.take_turn(now) or self._evictions.take_due(now)
        return (decision,) if decision else ()

    def next_due(self) -> datetime | None:
        due = _earliest(self._tainter.zones.next_due(), self._evictions.timers.next_due())
        trusted_from = self._trusted_from()
        return _earliest(self._tainter.silence.next_due(), due and trusted_from and max(due, trusted_from))

    def next_routine(self) -> datetime | None:
        return _earliest(self._tainter.retries.next_due(), self._evictions.retries.next_due())

    def _trusted_from(self) -> datetime | None:
        """Nothing is evicted during an outage, or after it until the nodes have had time to speak."""
        cluster = self.cluster
        if cluster.input_ended or cluster.ticked_at is None:
            return BEGINNING
        return cluster.ticked_at + cluster.doubt if cluster.listening else None

    def _note(self, record: Record) -> None:
        now = self.cluster.time
        match record:
            case Tick():
                self._tainter.ticked(record)
            case Tainted() | Untainted():
                self._tainter.accepted(record)
            case Evicted(service="lifecycle"):
                self._evictions.accepted(record)
            case Refused(proposal=proposal) if proposal.service == self.name:
                for decision in proposal.decisions:
                    if isinstance(decision, Evicted):
                        self._evictions.refused(decision, now + RETRY_AFTER_REFUSAL)
                    elif isinstance(decision, Tainted | Untainted):
                        self._tainter.refused(decision, now + RETRY_AFTER_REFUSAL)
            case Undone(decision="Tainted"):
                self._tainter.retries.set(record.node, now + RETRY_AFTER_UNDO)
            case Undone(decision="Evicted"):
                self._evictions.retry(record.pod, now + RETRY_AFTER_UNDO)

    def _retry(self) -> None:
        now = self.cluster.time
        while node := self._tainter.retries.pop_due(now):
            self._tainter.changed[node] = None
        while pod := self._evictions.retries.pop_due(now):
            self._evictions.review(pod)


def _earliest(first: datetime | None, second: datetime | None) -> datetime | None:
    return min(first, second) if first and second else first or second
