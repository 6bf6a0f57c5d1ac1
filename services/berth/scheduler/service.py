"""Takes pods from the queue one at a time, and never waits for a verdict before the next."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from berth.engine.placements import Placements
from berth.engine.view import Nodes
from berth.model import records
from berth.model.cluster import Cluster
from berth.model.config import Config
from berth.model.fold.pods import PodDecision
from berth.model.records import Decision, Record
from berth.model.service import Errand, Service
from berth.model.state import Change, NodeChange, PodChange, PodInfo
from berth.plugins.cycle import Cycle
from berth.plugins.interface import Handle
from berth.plugins.profile import build_profiles, notices_about
from berth.scheduler.assumptions import Assumptions
from berth.scheduler.attempt import attempt
from berth.scheduler.binder import Binder
from berth.scheduler.patience import Patience
from berth.scheduler.queue import Queue
from berth.scheduler.reservations import Reservations, failed

# One refusal undoes every proposal behind it, so this bounds the work that can be wasted.
MAX_UNANSWERED = 2000


class Scheduler(Service):
    name = "scheduler"

    @classmethod
    def check(cls, config: Config) -> list[str]:
        build_profiles(config.scheduler, Handle(Cluster()))
        return notices_about(config.scheduler)

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        handle = Handle(cluster)
        self._profiles = build_profiles(cluster.config.scheduler, handle)
        self._placements = Placements(cluster)
        self._nodes = Nodes(self._placements)
        self._patience = Patience(cluster)
        self._queue = Queue(cluster.config.scheduler, self._rank, self._patience.is_retry)
        self._assumptions = Assumptions(cluster)
        self._reservations = Reservations(self._profiles)
        self._binder = Binder(self._profiles, handle)
        self._sort_errors: dict[str, Exception] = {}
        self._refresh(key for key, pod in cluster.pods.items() if pod.standing == "queued")

    def observe(self, record: Record, changes: Sequence[Change]) -> None:
        if changes:
            self._patience.observe(record)
        if isinstance(record, records.BaseDecision | records.Refused | records.Undone):
            self._read_verdict(record, changes)
        for change in changes:
            if isinstance(change, PodChange):
                self._refresh((change.subject.key,))
            elif isinstance(change, NodeChange):
                self._placements.node_changed(change)
            else:
                self._placements.object_changed(change)

    def decide(self) -> Sequence[Decision]:
        if outcome := self._binder.next_outcome():
            return (outcome,)
        if len(self._assumptions) >= MAX_UNANSWERED or (pod := self._queue.pop(self.cluster.time)) is None:
            return ()
        decisions = self._attempt(pod)
        self._refresh(self._assumptions.add(self.proposed + 1, decisions))
        return decisions

    def next_due(self) -> datetime | None:
        timeouts = [due for pod, due in self._binder.timeouts() if self._patience.awaits_timeout(pod)]
        return min(filter(None, (self._queue.next_woken(), *timeouts)), default=None)

    def next_routine(self) -> datetime | None:
        timeouts = [due for _, due in self._binder.timeouts()]
        return min(filter(None, (self._queue.next_retried(), *timeouts)), default=None)

    def take_errands(self) -> Sequence[Errand]:
        return self._binder.take_errands()

    def witness(self, cycle: Cycle) -> None:
        """Sees each cycle before its outcome is assumed. Explanations override this."""

    def _attempt(self, pod: PodInfo) -> list[PodDecision]:
        profile = self._profiles[pod.shape.scheduler_name]
        if error := self._sort_errors.pop(pod.key, None):
            return [failed(pod, profile.queue_sort, "QueueSort", error)]
        decisions = attempt(pod, profile, self._nodes, self.cluster.config.settings.advisory, self.witness)
        first = decisions[0]
        if profile.reserve and isinstance(first, records.Placement) and not first.advisory:
            return [self._reservations.reserve(pod, first.node, len(self._nodes)) or first]
        return decisions

    def _read_verdict(self, record: Record, changes: Sequence[Change]) -> None:
        if isinstance(record, records.Refused):
            if self.cluster.epochs[self.name].refused_seq == record.seq:
                # Every proposal since then rests on this one, and will be refused in its turn.
                self._refresh(self._assumptions.abandon())
        elif isinstance(record, records.Undone):
            if record.decision == "Bound" and isinstance(change := changes[0], PodChange) and change.old:
                self._reservations.unreserve(change.old, record.node)
        elif isinstance(record, records.BaseDecision) and record.service == self.name:
            if isinstance(record, records.Reserved):
                self._binder.begin(self.cluster.pods[record.pod], record)
            elif isinstance(record, records.Bound) and not record.advisory:
                self._reservations.succeeded(record.pod)
                self._binder.bound(self.cluster.pods[record.pod])
            self._assumptions.accepted(record.number)

    def _refresh(self, keys: Iterable[str]) -> None:
        """Bring everything in line with what is now known or assumed of these pods."""
        for key in keys:
            pod = self._assumptions.pod(key)
            self._placements.put_pod(key, pod)
            self._reservations.follow(key, pod)
            self._binder.follow(key, pod)
            self._sort_errors.pop(key, None)
            if (
                pod
                and pod.standing == "queued"
                and not pod.terminating
                and pod.shape.scheduler_name in self._profiles
            ):
                self._queue.put(pod)
            else:
                self._queue.discard(key)

    def _rank(self, pod: PodInfo) -> tuple[float, ...]:
        """A pod that cannot be ranked goes first, and fails."""
        try:
            return tuple(map(float, self._profiles[pod.shape.scheduler_name].queue_sort.queue_sort(pod)))
        except Exception as error:
            self._sort_errors[pod.key] = error
            return ()
