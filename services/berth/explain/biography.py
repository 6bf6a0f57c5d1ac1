"""Follows one pod through a log, and works out each attempt's reasons while the cluster is as it then was."""

from collections import Counter, OrderedDict, deque
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from berth.explain.answers import ClusterMessage, PodExplanation, Ranking
from berth.explain.bench import Bench, unplaced
from berth.explain.cluster_message import cluster_message, message_of
from berth.explain.fit import blocker_in
from berth.explain.gaps import gaps_for, other_absent_kinds
from berth.explain.obstacles import Survey
from berth.explain.pod import explain_pod
from berth.explain.ranking import ranking_of
from berth.explain.rereading import Attempt, is_attempt
from berth.explain.story import StoryLine, description_of, only_takes_defaults, story_lines
from berth.model import records
from berth.model.fold.pods import PodDecision
from berth.model.records import Record
from berth.model.state import Change, NodeChange, PodChange, PodInfo
from berth.plugins.interface import PluginError
from berth.wording import some

MAX_LINES = 10_000
CAUSES_KEPT = 20_000


class PodReport(Struct, frozen=True):
    """`simulated` says that the standing is not the input's, and `caveat` how the two differ."""

    explanation: PodExplanation
    time: datetime
    simulated: bool
    caveat: str
    story: tuple[StoryLine, ...]
    lines_dropped: int


class Biography:
    """The bench must observe each record first. `replayed` says that the decisions are being made now."""

    def __init__(self, bench: Bench, key: str, *, replayed: bool) -> None:
        self.latest = bench.cluster.pods.get(key)
        self._bench, self._cluster, self._key, self._replayed = bench, bench.cluster, key, replayed
        self._lines: deque[StoryLine] = deque(maxlen=MAX_LINES)
        self._lines_written = 0
        self._causes: OrderedDict[int, tuple[Record, Sequence[Change]]] = OrderedDict()
        self._findings: dict[int, tuple[str, Ranking | None]] = {}
        self._ranking: Ranking | None = None
        self._cluster_says: ClusterMessage | None = None
        self._owes_comparison = False
        self._as_recorded = "A stand-in for its controller made it."
        self._is_simulated = False
        self._others: Counter[str] = Counter()

    def at_basis(self, attempt: Attempt, pod: PodInfo) -> None:
        if pod.key == self._key:
            with suppress(PluginError):
                self._findings[attempt.seq] = self._recomputed(attempt, pod)

    def observe(self, record: Record, changes: Sequence[Change]) -> None:
        if self.latest and self.latest.pending:
            self._causes[record.seq] = record, changes
            if len(self._causes) > CAUSES_KEPT:
                self._causes.popitem(last=False)
        own = [each for each in changes if type(each) is PodChange and each.subject.key == self._key]
        if own:
            self._changed(record, own[0])
        elif self._replayed and isinstance(record, records.Bound | records.Evicted) and not record.advisory:
            self._others["binding" if type(record) is records.Bound else "eviction"] += 1
        if own or self._may_concern(record, changes):
            self._write(record, changes)
        if self._owes_comparison and not self._cluster.syncs:
            self._compare()

    def report(self) -> PodReport:
        assert self.latest is not None
        if self._key in self._cluster.pods:
            explanation = explain_pod(self._cluster, self._key, self._bench)
        else:
            explanation = self._obituary(self.latest)
        if self._ranking and self._ranking.node == self.latest.node:
            explanation = replace(explanation, ranking=self._ranking)
        explanation = replace(explanation, cluster_says=self._cluster_says or explanation.cluster_says)
        caveats = [self._as_recorded] if self._is_simulated and self._replayed else []
        if self._others and self.latest.pending:
            counted = " and ".join(some(count, what) for what, count in self._others.items())
            caveats.append(f"This is after {counted} of other pods, which berth simulated.")
        dropped = self._lines_written - len(self._lines)
        return PodReport(
            explanation,
            self._cluster.time,
            self._is_simulated,
            " ".join(caveats),
            tuple(self._lines),
            dropped,
        )

    def _changed(self, record: Record, change: PodChange) -> None:
        old, new = change.old, change.new
        self.latest = change.subject
        if old is None:
            self._ranking = self._cluster_says = None
        if old and new and only_takes_defaults(old, new, record):
            return
        if isinstance(record, records.Applied | records.Deleted) and not record.simulated:
            self._reported(record, old, new)
        elif _whereabouts(old) != _whereabouts(new):
            self._is_simulated = self._replayed or getattr(record, "simulated", False)

    def _reported(self, record: Record, old: PodInfo | None, new: PodInfo | None) -> None:
        node = new.pod.spec.node_name if new else ""
        if new is None or old is None or (node and not new.evicted_at):
            self._is_simulated = False
        if new is None:
            return
        self._as_recorded = f"In the input it is on {node}." if node else "In the input it has no node."
        if node:
            self._cluster_says = None
        elif message_of(new) != (message_of(old) if old else ""):
            self._owes_comparison = True
        if old and node and node != old.node and self._bench.schedules(old):
            with self._bench.supposing({self._key: None}), suppress(PluginError):
                self._ranking = ranking_of(self._bench.cycle(unplaced(old)), node, record.seq - 1)

    def _compare(self) -> None:
        """The cluster's message is about the cluster as it was then, before berth decided anything more."""
        self._owes_comparison = False
        if pod := self._cluster.pods.get(self._key):
            with self._bench.supposing({self._key: None}), suppress(PluginError):
                self._cluster_says = cluster_message(self._bench, unplaced(pod))

    def _may_concern(self, record: Record, changes: Sequence[Change]) -> bool:
        if self.latest is None or self._key not in self._cluster.pods:
            return False
        if changes:
            return type(changes[0]) is NodeChange and changes[0].subject.name == self.latest.counts_on
        return isinstance(record, records.BaseDecision | records.Refused)

    def _write(self, record: Record, changes: Sequence[Change]) -> None:
        assert self.latest is not None
        for line in story_lines(record, changes, replayed=self._replayed, describe_cause=self._cause):
            if (line.kind, line.key) == ("Pod", self._key):
                line = replace(line, detail=self._detail(record, changes))
            elif isinstance(record, PodDecision) or (line.kind, line.key) != ("Node", self.latest.counts_on):
                continue
            self._lines.append(line)
            self._lines_written += 1

    def _detail(self, record: Record, changes: Sequence[Change]) -> str:
        assert self.latest is not None
        if isinstance(record, records.Evicted) and (preemptor := self._cluster.pods.get(record.preemptor)):
            ours, theirs = self.latest.shape.priority, preemptor.shape.priority
            return f"its priority is {ours:,}, and {preemptor.key} of priority {theirs:,} fitted nowhere else"
        if not (isinstance(record, Attempt) and is_attempt(record)):
            return ""
        if self._replayed:
            # In a replay, a decision's basis is the record before it.
            before = changes[0].old if changes else self.latest
            assert isinstance(before, PodInfo)
            with self._bench.supposing({self._key: before}):
                self.at_basis(record, before)
        detail, ranking = self._findings.pop(record.seq, ("", None))
        if ranking and not record.advisory:
            self._ranking = ranking
        return detail

    def _recomputed(self, attempt: Attempt, pod: PodInfo) -> tuple[str, Ranking | None]:
        if isinstance(attempt, records.Unschedulable) and attempt.stage == "Reserve":
            return "", None
        cycle = self._bench.cycle(pod)
        choice = self._bench.strict_cycle(pod).choose()
        doubt = ""
        if choice != getattr(attempt, "node", None):
            doubt = f"; recomputing it chooses {choice or 'no node'}, UNLIKE the journal"
        if isinstance(attempt, records.Unschedulable):
            return blocker_in(self._bench, Survey(cycle)) + doubt, None
        ranking = ranking_of(cycle, attempt.node, attempt.basis)
        return f"{ranking.feasible:,} of {some(ranking.nodes, 'node')} passed the filters{doubt}", ranking

    def _cause(self, seq: int) -> str | None:
        return description_of(*self._causes[seq]) if seq in self._causes else None

    def _obituary(self, pod: PodInfo) -> PodExplanation:
        last_word = next((each for each in reversed(self._lines) if each.seq == pod.evicted_seq), None)
        where = f"from {pod.node}" if pod.node else "while it was pending"
        headline = f"is gone: it {last_word.text if last_word else f'was deleted {where}'}"
        gaps = gaps_for(self._cluster, pod)
        absent = other_absent_kinds(self._cluster, gaps)
        return PodExplanation(pod.key, "deleted", headline, pod.node, gaps=tuple(gaps), absent_kinds=absent)


def _whereabouts(pod: PodInfo | None) -> tuple[str, str, bool] | None:
    return (pod.node, pod.nominated, pod.terminating) if pod else None
