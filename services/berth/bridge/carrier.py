"""Makes the cluster show what the fold holds, or else has the fold take it back.

Work comes from the difference between the two, and not from a place in the journal, so a restart neither
loses a decision nor repeats one that has been carried out.
"""

import asyncio
from collections.abc import Hashable, Sequence

from prometheus_client import Counter
from structlog.typing import FilteringBoundLogger

from berth.bridge.api import Api
from berth.bridge.binding import Binding
from berth.bridge.chore import Chore
from berth.bridge.errors import ObstacleError, pause_after
from berth.bridge.eviction import Eviction, resting_on_eviction
from berth.bridge.reporting import Report, has_news
from berth.bridge.stream import Send
from berth.bridge.tainting import Tainting, lifted_taints, unwritten_taints
from berth.bridge.tasks import Crew
from berth.model.cluster import Cluster, Reference
from berth.model.config import Terms
from berth.model.events import Undo
from berth.model.records import Bound, Evicted, Record, Tainted
from berth.model.state import Change, NodeChange, NodeInfo, PodChange, PodInfo

CALLS_AT_ONCE = 32
TRIES = 8
LOOK_AGAIN_SECONDS = 0.5

CHORES = Counter("berth_bridge_chores", "Writes to the cluster, by how they ended", ("chore", "result"))


class Retraction(Chore):
    """Decisions that rest on an older picture of the cluster, or that someone else has reversed."""

    def __init__(self, api: Api, cluster: Cluster, seqs: list[int]) -> None:
        super().__init__(api, cluster)
        self.identity = ("retract", *seqs)
        self._seqs = seqs

    def decisions(self) -> list[int]:
        return self._seqs

    async def do(self) -> bool:
        raise ObstacleError("the cluster may have changed since it was decided")


class Carrier:
    """It starts paused. Each pod or node has one chore at a time, so its writes keep their order."""

    def __init__(
        self, api: Api, cluster: Cluster, terms: Terms, send: Send, crew: Crew, log: FilteringBoundLogger
    ) -> None:
        self.paused = True
        self._api, self._cluster, self._terms = api, cluster, terms
        self._send, self._crew, self._log = send, crew, log
        self._slots = asyncio.Semaphore(CALLS_AT_ONCE)
        # The decisions made since the last pause that the cluster does not show yet. No other is carried out.
        self._open: dict[Reference, dict[int, Record]] = {}
        self._attended: set[Reference] = set()
        self._finished: dict[Reference, Hashable] = {}

    def pause(self) -> None:
        self.paused = True
        self._open.clear()

    def resume(self) -> None:
        """The fold must have caught up with the cluster."""
        self.paused = False
        for subject in dict.fromkeys((*self._finished, *self._cluster.references())):
            self._review(subject)

    def observe(self, record: Record, changes: Sequence[Change]) -> None:
        if self.paused:
            return
        if isinstance(record, Bound | Evicted | Tainted) and not record.advisory:
            subject = ("Node", record.node) if isinstance(record, Tainted) else ("Pod", record.pod)
            self._open.setdefault(subject, {})[record.seq] = record
        for change in changes:
            if isinstance(change, PodChange):
                self._review(("Pod", change.subject.key))
            elif isinstance(change, NodeChange):
                self._review(("Node", change.subject.name))

    def _review(self, subject: Reference) -> None:
        if (chore := self._chore_for(subject)) is None:
            self._open.pop(subject, None)
            self._finished.pop(subject, None)
        elif subject not in self._attended and chore.identity != self._finished.get(subject):
            self._attended.add(subject)
            self._crew.start(self._attend(subject))

    def _chore_for(self, subject: Reference) -> Chore | None:
        kind, key = subject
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
        if pod.standing == "placed" and not pod.pod.spec.node_name:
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

    async def _attend(self, subject: Reference) -> None:
        chore: Chore | None = None
        failures = 0
        while True:
            async with self._slots:
                due = None if self.paused else self._chore_for(subject)
                if due is None or due.identity == self._finished.get(subject):
                    self._attended.remove(subject)
                    if not self.paused:
                        self._review(subject)
                    return
                if chore is None or chore.identity != due.identity:
                    chore, failures = due, 0
                try:
                    pause = await self._do(subject, chore)
                except ObstacleError as error:
                    failures += 1
                    pause = await self._fail(subject, chore, error, failures)
            await asyncio.sleep(pause)

    async def _do(self, subject: Reference, chore: Chore) -> float:
        if not await chore.do():
            return LOOK_AGAIN_SECONDS
        self._finished[subject] = chore.identity
        CHORES.labels(type(chore).__name__, "done").inc()
        self._log.info("carried out", **_described(subject, chore))
        return 0

    async def _fail(self, subject: Reference, chore: Chore, error: ObstacleError, failures: int) -> float:
        if error.passing and failures < TRIES:
            CHORES.labels(type(chore).__name__, "retried").inc()
            return pause_after(error, failures)
        self._finished[subject] = chore.identity
        CHORES.labels(type(chore).__name__, "given up").inc()
        self._log.warning("not carried out", **_described(subject, chore), reason=str(error))
        if seqs := chore.decisions():
            await self._send([Undo(seq, str(error)) for seq in seqs])
        return 0


def _described(subject: Reference, chore: Chore) -> dict[str, str]:
    return {"chore": type(chore).__name__, subject[0].lower(): subject[1]}
