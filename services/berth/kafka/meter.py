"""Counts and logs what became of a service's work. Only committed records count."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from prometheus_client import Counter, Histogram
from structlog.typing import FilteringBoundLogger

from berth.model import records
from berth.model.cluster import Cluster
from berth.model.records import Record

_OWN = ("cluster", "service")
RECORDS = Counter("berth_records", "Records written to the journal", _OWN)
SKIPS = Counter("berth_skipped", "Inputs that made no record", (*_OWN, "what"))
DECISIONS = Counter("berth_decisions", "Accepted decisions", (*_OWN, "type"))
ATTEMPTS = Counter("berth_schedule_attempts", "Scheduling attempts", (*_OWN, "result"))
REFUSALS = Counter("berth_refusals", "Refused proposals", _OWN)
HINTS = Counter("berth_hints", "Parked pods that were requeued", (*_OWN, "plugin"))
RESCUES = Counter("berth_sweep_rescues", "Parked pods that no hint woke, and the sweep did", _OWN)
RESTARTS = Counter("berth_restarts", "Failures that the service recovered from in place", _OWN)
LATENCY = Histogram(
    "berth_decision_latency_seconds",
    "From a pod's admission to its binding",
    _OWN,
    buckets=(0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600),
)

_RESULTS = {records.Bound: "scheduled", records.Unschedulable: "unschedulable", records.Failed: "error"}


class Meter:
    def __init__(self, service: str, cluster: str, log: FilteringBoundLogger) -> None:
        self._service = service
        self._log = log
        self._own = (cluster, service)
        self.restarts = RESTARTS.labels(*self._own)
        # A series that is missing cannot be told from a service that is, so these start at zero.
        REFUSALS.labels(*self._own)
        if service == "hints":
            RESCUES.labels(*self._own)
        if service == "scheduler":
            LATENCY.labels(*self._own)
            for result in _RESULTS.values():
                ATTEMPTS.labels(*self._own, result)

    def committed(self, batch: Sequence[Record]) -> None:
        """Admission's view: a batch ends with its checkpoint, if it has one."""
        RECORDS.labels(*self._own).inc(len(batch))
        if isinstance(batch[-1], records.Checkpoint):
            for what, count in batch[-1].skipped.items():
                SKIPS.labels(*self._own, what).inc(count)
        REFUSALS.labels(*self._own).inc(sum(isinstance(record, records.Refused) for record in batch))

    def judged(self, record: Record, cluster: Cluster) -> None:
        """A deciding service's view, of a record that it has just folded."""
        if isinstance(record, records.BaseDecision):
            if record.service == self._service:
                self._accepted(record, cluster)
        elif isinstance(record, records.Refused) and record.proposal.service == self._service:
            REFUSALS.labels(*self._own).inc()
            subject = _subject_of(record.proposal.decisions[0]) if record.proposal.decisions else {}
            self._log.info("Refused", seq=record.seq, reason=record.reason, **subject)

    def _accepted(self, decision: records.Decision, cluster: Cluster) -> None:
        kind = type(decision)
        _series(DECISIONS, *self._own, kind.__name__).inc()
        if result := _RESULTS.get(kind):
            _series(ATTEMPTS, *self._own, result).inc()
        if isinstance(decision, records.Bound):
            waited = cluster.time - cluster.pods[decision.pod].arrived_at
            _series(LATENCY, *self._own).observe(waited.total_seconds())
        elif isinstance(decision, records.Requeued):
            HINTS.labels(*self._own, decision.plugin).inc()
            if decision.plugin == "Sweep":
                RESCUES.labels(*self._own).inc()
        self._log.info(kind.__name__, seq=decision.seq, **_subject_of(decision))


@cache
def _series(metric: Counter | Histogram, *labels: str) -> Any:
    """`labels` takes a lock and checks its arguments, which adds up in a burst."""
    return metric.labels(*labels)


def _subject_of(decision: records.Decision) -> dict[str, str]:
    return {field: getattr(decision, field) for field in ("pod", "node") if hasattr(decision, field)}
