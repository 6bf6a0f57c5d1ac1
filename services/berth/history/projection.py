"""Everything that history knows, as a pure function of the journal."""

from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from datetime import timedelta
from operator import attrgetter
from typing import NamedTuple

from berth.explain import StoryLine, story_lines
from berth.explain.story import description_of
from berth.history.figures import Figures
from berth.history.stories import Stories
from berth.history.timeline import Timeline
from berth.model.cluster import Cluster
from berth.model.fold import fold
from berth.model.records import Bound, Evicted, Record
from berth.model.state import Change, PodChange, PodInfo

# How far back the cause of a wake-up is put into words.
CAUSES_KEPT = 20_000
SWEEP_AFTER = timedelta(minutes=10)
SWEEP_AFTER_RECORDS = 20_000

seq_of = attrgetter("seq")


class Retention(NamedTuple):
    """`age` is measured on the journal's clock."""

    age: timedelta = timedelta(hours=24)
    records: int = 200_000
    story_lines: int = 50
    ended_stories: int = 50_000


class Projection:
    """With no `retention` it keeps everything. `replayed` says that the decisions are simulated.

    The two tables may run ahead of the timeline, as they do after a restart.
    """

    def __init__(self, retention: Retention | None = None, *, replayed: bool = False) -> None:
        self.retention = retention
        self.replayed = replayed
        self.stories = Stories(retention and retention.story_lines)
        self.figures = Figures()
        self.begin(Cluster())

    def begin(self, start: Cluster) -> None:
        """Carry on from a snapshot."""
        self.timeline = Timeline(start)
        # Of each record that the timeline keeps, the line of its main subject.
        self.activity: list[StoryLine] = []
        self._pending = sum(map(_is_pending, start.pods.values()))
        self._counted: int | None = None
        self._recent: deque[tuple[Record, Sequence[Change]]] = deque(maxlen=CAUSES_KEPT)
        self._swept = (start.seq, start.time)

    def apply(self, record: Record) -> None:
        """A record that was seen before is dropped."""
        head = self.timeline.head
        if not 0 < record.seq <= head.seq:
            self.observe(record, fold(head, record))

    def observe(self, record: Record, changes: Sequence[Change]) -> None:
        """For a shell that has folded the record into the timeline's head itself."""
        head = self.timeline.head
        self.timeline.append(record)
        self._recent.append((record, changes))

        lines = story_lines(record, changes, replayed=self.replayed, describe_cause=self._describe)
        self.activity += lines[:1]
        for line in lines:
            self.stories.add(line)

        for change in changes:
            if type(change) is PodChange:
                self._pending += _is_pending(change.new) - _is_pending(change.old)
        if self._pending != self._counted or type(record) in (Bound, Evicted):
            self._counted = self._pending
            self.figures.count(record, head.time, self._pending)

        if self.retention:
            seq, time = self._swept
            if head.seq - seq >= SWEEP_AFTER_RECORDS or head.time - time >= SWEEP_AFTER:
                self._sweep(self.retention)

    def _describe(self, seq: int) -> str | None:
        age = self.timeline.head.seq - seq
        return description_of(*self._recent[-1 - age]) if 0 <= age < len(self._recent) else None

    def _sweep(self, retention: Retention) -> None:
        head = self.timeline.head
        self._swept, before = (head.seq, head.time), head.time - retention.age
        self.timeline.forget(before, retention.records)
        del self.activity[: bisect_left(self.activity, self.timeline.first_seq, key=seq_of)]
        self.stories.forget(head, before, retention.ended_stories)
        self.figures.forget(before)


def _is_pending(pod: PodInfo | None) -> bool:
    return pod is not None and pod.pending
