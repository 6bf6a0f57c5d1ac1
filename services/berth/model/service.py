"""What a deciding service is to the shells that run it."""

from abc import ABC, abstractmethod
from collections.abc import Coroutine, Sequence
from datetime import datetime
from typing import ClassVar

from berth.model.cluster import Cluster
from berth.model.config import Config
from berth.model.records import Decision, Proposal, Record, ServiceName
from berth.model.state import Change

Errand = Coroutine[None, None, None]


class Service(ABC):
    """A pure state machine that lives for one epoch, under one config.

    It is made when its `Started` has just been folded, from the fold alone, and never changes the fold.
    Its proposals depend only on the records it has seen and the proposals it has made: asking when it has
    nothing to propose, or asking for a deadline, must change no later answer. That is what lets a
    journal be checked by running the service again.
    """

    name: ClassVar[ServiceName]

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.epoch = cluster.epochs[self.name].seq
        self.proposed = 0

    @classmethod
    def check(cls, config: Config) -> list[str]:
        """Notices about settings that have no effect. Raises `BadInputError` for one that cannot work."""
        return []

    @property
    def deposed(self) -> bool:
        current = self.cluster.epochs[self.name]
        return current.seq != self.epoch or current.ended

    @property
    def ponders(self) -> bool:
        """Whether the next `propose` may take seconds, so that a live shell had better not wait for it."""
        return False

    def propose(self) -> Proposal | None:
        """The next proposal. Nobody decides on half a cluster."""
        if self.cluster.syncs or not (decisions := self.decide()):
            return None
        self.proposed += 1
        return Proposal(self.name, self.epoch, self.proposed, self.cluster.seq, tuple(decisions))

    @abstractmethod
    def observe(self, record: Record, changes: Sequence[Change]) -> None:
        """Take note of a record that has just been folded."""

    @abstractmethod
    def decide(self) -> Sequence[Decision]:
        """Decisions that stand or fall together, or none."""

    def next_due(self) -> datetime | None:
        """When there will be something to decide, if no record comes first."""
        return None

    def next_routine(self) -> datetime | None:
        """The same for retries and periodic work, which never keep a replay going."""
        return None

    def take_errands(self) -> Sequence[Errand]:
        """Impure work for the shell to await. Its results come back as proposals."""
        return ()
