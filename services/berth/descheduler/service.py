"""Plans a cycle when one is due, and proposes its evictions one by one."""

from collections import deque
from collections.abc import Sequence
from datetime import datetime

from berth.descheduler.cadence import Cadence
from berth.model.cluster import Cluster
from berth.model.config import Config
from berth.model.records import Decision, Record, Refused
from berth.model.service import Service
from berth.model.state import Change

# A refusal brings down every proposal in flight, so this bounds what one refusal costs.
MAX_IN_FLIGHT = 64


class Descheduler(Service):
    name = "descheduler"

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._cadence = Cadence(cluster) if cluster.config.descheduler else None
        self._planned: deque[Decision] = deque()
        self._fallen: deque[Decision] = deque()
        # Only saves work: planning again before anything has changed would find nothing again.
        self._found_nothing_at: datetime | None = None

    @classmethod
    def check(cls, config: Config) -> list[str]:
        if config.descheduler is None:
            return []
        from berth.descheduler.policy import Policy  # Without a policy, no strategy is imported.

        return Policy(config.descheduler).notices

    @property
    def ponders(self) -> bool:
        return self._cadence is not None and self._cadence.opened_at is not None

    def observe(self, record: Record, changes: Sequence[Change]) -> None:
        if self._cadence is None:
            return
        if changes:
            self._found_nothing_at = None
        if isinstance(record, Refused) and self._fell_with_another(record):
            self._fallen.extend(record.proposal.decisions)
        self._cadence.observe(record)
        if self._cadence.opened_at is not None:
            # What is left of the last cycle is stale by now.
            self._planned.clear()
            self._fallen.clear()

    def decide(self) -> Sequence[Decision]:
        if self._cadence is None:
            return ()
        in_flight = self.proposed - self.cluster.epochs[self.name].last_number
        if not in_flight:
            self._plan(self._cadence)
        waiting = self._fallen or self._planned
        return (waiting.popleft(),) if waiting and in_flight < MAX_IN_FLIGHT else ()

    def next_routine(self) -> datetime | None:
        return self._cadence.due_at if self._cadence else None

    def _plan(self, cadence: Cadence) -> None:
        if cadence.opened_at is None or cadence.opened_at == self._found_nothing_at:
            return
        from berth.descheduler.policy import Policy

        assert self.cluster.config.descheduler is not None
        self._planned.extend(Policy(self.cluster.config.descheduler).plan(self.cluster, cadence.opened_at))
        if self._planned:
            cadence.close()
        else:
            self._found_nothing_at = cadence.opened_at

    def _fell_with_another(self, refusal: Refused) -> bool:
        """Such an eviction was never judged, so it is proposed again. One refused for itself is dropped."""
        ours = (refusal.proposal.service, refusal.proposal.epoch) == (self.name, self.epoch)
        return ours and self.cluster.epochs[self.name].refused_seq != refusal.seq
