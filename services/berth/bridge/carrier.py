"""Makes the cluster show what the fold holds, or else has the fold take it back.

Work comes from the difference between the two, and not from a place in the journal, so a restart neither
loses a decision nor repeats one that has been carried out.
"""

from collections.abc import Sequence
from datetime import timedelta

from structlog.typing import FilteringBoundLogger

from berth.bridge.api import Api
from berth.bridge.binding import Binding, bindings_that_hold, is_unwritten
from berth.bridge.chore import Chore
from berth.bridge.errors import ObstacleError
from berth.bridge.eviction import Eviction, resting_on_eviction
from berth.bridge.reporting import Report, has_news
from berth.bridge.runner import Runner
from berth.bridge.stream import Send
from berth.bridge.tainting import Tainting, lifted_taints, unwritten_taints
from berth.bridge.tasks import Crew
from berth.model.cluster import Cluster, Reference
from berth.model.config import Terms
from berth.model.records import Bound, Evicted, Record, Tainted, Tick
from berth.model.state import Change, NodeChange, NodeInfo, PodChange, PodInfo

# For the reports that fall due again with time.
REVIEW_EVERY = timedelta(minutes=1)


class Retraction(Chore):
    """Decisions that rest on an older picture of the cluster, or that someone else has reversed."""

    def __init__(self, api: Api, cluster: Cluster, seqs: list[int]) -> None:
        super().__init__(api, cluster)
        self.identity = ("retract", *seqs)
        self._seqs = seqs

    def decisions(self) -> list[int]:
        return self._seqs

    async def do(self) -> bool:
        raise ObstacleError("it rests on an older picture of the cluster")


class Carrier:
    """It starts paused."""

    def __init__(
        self, api: Api, cluster: Cluster, terms: Terms, send: Send, crew: Crew, log: FilteringBoundLogger
    ) -> None:
        self.paused = True
        self._api, self._cluster, self._terms = api, cluster, terms
        self._runner = Runner(self._due_for, send, crew, log)
        # Decisions that the cluster does not show yet, and that still hold for it. No other is carried out.
        self._open: dict[Reference, dict[int, Record]] = {}
        self._reviewed_at = cluster.time

    def pause(self) -> None:
        self.paused = True
        self._open.clear()

    def resume(self) -> None:
        """The fold must have caught up with the cluster."""
        self.paused = False
        for bound in bindings_that_hold(self._cluster):
            self._open["Pod", bound.pod] = {bound.seq: bound}
        for subject in dict.fromkeys((*self._runner.finished, *self._cluster.references())):
            self._review(subject)

    def observe(self, record: Record, changes: Sequence[Change]) -> None:
        if self.paused:
            return
        if isinstance(record, Bound | Evicted | Tainted) and not record.advisory:
            subject = ("Node", record.node) if isinstance(record, Tainted) else ("Pod", record.pod)
            self._open.setdefault(subject, {})[record.seq] = record
        elif isinstance(record, Tick) and self._cluster.time - self._reviewed_at > REVIEW_EVERY:
            self._reviewed_at = self._cluster.time
            for subject in list(self._runner.finished):
                self._review(subject)
        for change in changes:
            if isinstance(change, PodChange):
                self._review(("Pod", change.subject.key))
            elif isinstance(change, NodeChange):
                self._review(("Node", change.subject.name))

    def _review(self, subject: Reference) -> None:
        if (chore := self._due_for(subject)) is None:
            self._open.pop(subject, None)
        self._runner.consider(subject, chore)

    def _due_for(self, subject: Reference) -> Chore | None:
        kind, key = subject
        if self.paused:
            return None
        if kind == "Pod" and (pod := self._cluster.pods.get(key)):
            return self._for_pod(pod, self._open.get(subject, {}))
        if kind == "Node" and (node := self._cluster.nodes.get(key)):
            return self._for_node(node, self._open.get(subject, {}))
        return None

    def _for_pod(self, pod: PodInfo, open_decisions: dict[int, Record]) -> Chore | None:
        api, cluster = self._api, self._cluster
        if pod.evicted_seq and not pod.pod.metadata.deletion_timestamp:
            if isinstance(decision := open_decisions.get(pod.evicted_seq), Evicted):
                return Eviction(api, cluster, decision)
            return Retraction(api, cluster, resting_on_eviction(cluster, pod))
        ours = (
            "scheduling" in self._terms.carries_out
            and pod.shape.scheduler_name in self._terms.scheduler_names
        )
        if is_unwritten(pod):
            if ours and isinstance(decision := open_decisions.get(pod.bound_seq), Bound):
                return Binding(api, cluster, decision)
            return Retraction(api, cluster, [pod.bound_seq])
        return Report(api, cluster, pod) if ours and has_news(pod) else None

    def _for_node(self, node: NodeInfo, open_decisions: dict[int, Record]) -> Chore | None:
        ours, unwritten = "taints" in self._terms.carries_out, unwritten_taints(node)
        if stale := [held.seq for held in unwritten if not (ours and held.seq in open_decisions)]:
            return Retraction(self._api, self._cluster, stale)
        return (
            Tainting(self._api, self._cluster, node) if ours and (unwritten or lifted_taints(node)) else None
        )
