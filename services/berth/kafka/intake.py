"""Admission for messages that anyone may have sent, and for records that must fit in a Kafka message."""

from collections.abc import Iterator

import msgspec

from berth.admission import Admission
from berth.admission.service import Sink
from berth.model import events, records
from berth.model.cluster import Cluster
from berth.model.codec import Schema, Time, encode
from berth.model.complaints import reason_of
from berth.model.decoding import decode_events
from berth.model.errors import BadInputError
from berth.model.records import Proposal, Record, Started, decode_proposal, decode_record

MAX_RECORD_BYTES = 900_000
# What admission and Kafka add to each of a proposal's decisions, at most.
STAMP_BYTES = 250
MAX_KINDS_OF_SKIP = 200
MAX_SKIP_LENGTH = 100


class Rejected(Schema, frozen=True, tag_field="type", tag=True):
    """Where a bad message is, and why it is bad. Never the message itself, which may hold secrets."""

    time: Time
    topic: str
    partition: int
    offset: int
    reason: str


def read_proposal(value: bytes) -> tuple[Proposal | Started, int]:
    """The proposal, and the most bytes that its records can take."""
    try:
        proposal = decode_proposal(value)
    except (ValueError, RecursionError) as error:
        raise BadInputError(f"not a proposal: {reason_of(error)}") from error
    record_count = 1 + (len(proposal.decisions) if isinstance(proposal, Proposal) else 0)
    size = len(encode(proposal)) + STAMP_BYTES * record_count
    require_fit("the proposal", size)
    return proposal, size


class Intake(Admission):
    def __init__(self, cluster: Cluster, sink: Sink) -> None:
        super().__init__(cluster, sink)
        self._kinds_of_skip = {"rejected", *cluster.skipped}
        self._complaints: list[str] = []

    def admit_message(self, value: bytes) -> None:
        """Raises `BadInputError` before anything is admitted, if the message as a whole is bad."""
        admissible = decode_events(value)
        for event in admissible:
            if not isinstance(event, events.Apply):
                require_fit("the event", len(encode(event)))
        for event in admissible:
            self.admit(event)

    def take_complaints(self) -> list[str]:
        """Why objects were left out of the journal, since this was last asked."""
        complaints, self._complaints = self._complaints, []
        return complaints

    def skip(self, what: str) -> None:
        """Producers choose these names, and each one stays in the fold for good."""
        what = what[:MAX_SKIP_LENGTH]
        if len(self._kinds_of_skip) < MAX_KINDS_OF_SKIP:
            self._kinds_of_skip.add(what)
        super().skip(what if what in self._kinds_of_skip else "other")

    def _append(self, record: Record) -> None:
        if isinstance(record, records.Tick):
            for heard in _in_parts(record.heard):
                super()._append(msgspec.structs.replace(record, heard=heard))
        elif isinstance(record, records.Applied) and (fault := _fault_of(record)):
            self._complaints.append(f"{record.object.kind} {record.object.key}: {fault}")
        else:
            super()._append(record)


def _fault_of(record: records.Applied) -> str | None:
    """Defaults can swell an object past any limit, and one unreadable record would stop every service."""
    value = encode(record)
    try:
        require_fit("it", len(value))
        decode_record(value)
    except ValueError as error:
        return reason_of(error)
    return None


def require_fit(what: str, size: int) -> None:
    if size > MAX_RECORD_BYTES:
        raise BadInputError(f"{what} takes {size:,} bytes, and the limit is {MAX_RECORD_BYTES:,}")


def _in_parts(names: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """Ticks that share a time fold to the same silences as one."""
    if len(encode(names)) <= MAX_RECORD_BYTES:
        yield names
    else:
        yield from _in_parts(names[: len(names) // 2])
        yield from _in_parts(names[len(names) // 2 :])
