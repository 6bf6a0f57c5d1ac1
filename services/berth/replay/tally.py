"""Counts what berth decided in a replay, in memory that does not grow with the log."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from berth.model import records
from berth.model.records import Record
from berth.model.state import Change, PodChange


class Waits:
    """Seconds, kept to three significant digits."""

    def __init__(self) -> None:
        self.longest = 0.0
        self._counts: Counter[float] = Counter()

    def add(self, seconds: float) -> None:
        self.longest = max(self.longest, seconds)
        self._counts[float(f"{seconds:.3g}")] += 1

    def percentile(self, percent: int) -> float:
        """The shortest wait that this share of the waits does not exceed."""
        wanted, seen = percent * self._counts.total(), 0
        for seconds in sorted(self._counts):
            seen += 100 * self._counts[seconds]
            if seen >= wanted:
                return min(seconds, self.longest)
        return 0.0


class Tally:
    def __init__(self) -> None:
        self.bound = 0
        self.undone = 0
        self.deleted_while_pending = 0
        self.evicted: Counter[str] = Counter()
        self.tainted: Counter[str] = Counter()
        self.waits = Waits()
        self.first_at: dict[type[Record], datetime | None] = {}

    def observe(self, record: Record, changes: Sequence[Change]) -> None:
        self.first_at.setdefault(type(record), record.time)
        match record, changes:
            case records.Bound(), [PodChange(new=pod), *_] if pod and record.time:
                self.bound += 1
                self.waits.add((record.time - pod.arrived_at).total_seconds())
            case records.Deleted(), [PodChange(old=pod, new=None)] if pod and pod.pending:
                self.deleted_while_pending += 1
            case records.Evicted() as eviction, _:
                self.evicted[eviction.reason] += 1
            case records.Tainted() as tainted, _:
                self.tainted[tainted.taint.identity] += 1
            case records.Undone(), _:
                self.undone += 1
