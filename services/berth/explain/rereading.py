"""Folds a journal, and stops at the basis of each attempt to see the cluster as the scheduler then did."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime

from berth.explain.bench import Bench
from berth.model import records
from berth.model.fold.pods import PodDecision
from berth.model.records import Record, ends_reservation
from berth.model.state import Change, PodChange, PodInfo
from berth.scheduler.assumptions import Assumptions

# How far the fold waits behind the reading, for a decision whose basis may still be back there.
MAX_LAG = 50_000

Attempt = records.Reserved | records.Bound | records.Unschedulable


def is_attempt(record: Record) -> bool:
    return isinstance(record, Attempt) and not ends_reservation(record)


class Rereader:
    """`at_basis` gets an attempt and its pod, while the bench shows what that attempt was decided on."""

    def __init__(
        self,
        bench: Bench,
        fold: Callable[[Record], Sequence[Change]],
        at_basis: Callable[[Attempt, PodInfo], None] = lambda *_: None,
        sink: Callable[[Record, Sequence[Change]], None] = lambda *_: None,
    ) -> None:
        self._bench, self._fold, self._at_basis, self._sink = bench, fold, at_basis, sink
        self._assumptions = Assumptions(bench.cluster)
        self._unfolded: deque[Record] = deque()

    def read(self, journal: Iterable[Record], until: datetime | None = None) -> None:
        for record in journal:
            if until and record.time and record.time > until:
                break
            if decision := _assumed(record):
                while self._unfolded and self._unfolded[0].seq <= decision.basis:
                    self._fold_next()
                self._decided(decision)
            self._unfolded.append(record)
            if len(self._unfolded) > MAX_LAG:
                self._fold_next()
        while self._unfolded:
            self._fold_next()

    def _decided(self, decision: PodDecision) -> None:
        """The scheduler went on as if its earlier proposals had been accepted."""
        if isinstance(decision, Attempt) and (pod := self._assumptions.pod(decision.pod)):
            self._at_basis(decision, pod)
        self._refresh(self._assumptions.add(decision.number, (decision,)))

    def _fold_next(self) -> None:
        record = self._unfolded.popleft()
        changes = self._fold(record)
        if decision := _assumed(record):
            self._assumptions.accepted(decision.number)
        self._bench.observe(changes)
        self._sink(record, changes)
        if self._assumptions:
            self._refresh(change.subject.key for change in changes if isinstance(change, PodChange))

    def _refresh(self, keys: Iterable[str]) -> None:
        for key in keys:
            self._bench.assume(key, self._assumptions.pod(key))


def _assumed(record: Record) -> PodDecision | None:
    if isinstance(record, PodDecision) and record.service == "scheduler" and not ends_reservation(record):
        return record
    return None
