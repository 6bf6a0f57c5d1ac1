"""Runs a policy's strategies, one cycle at a time."""

from collections.abc import Sequence

from berth.model.records import Decision, Record
from berth.model.service import Service
from berth.model.state import Change


class Descheduler(Service):
    name = "descheduler"

    def observe(self, record: Record, changes: Sequence[Change]) -> None:
        pass

    def decide(self) -> Sequence[Decision]:
        return ()
