"""Reads a journal as admission wrote it: each proposal's records together, and any other record alone."""

from collections.abc import Hashable, Iterable, Iterator
from itertools import groupby

from msgspec.structs import replace

from berth.model.codec import Schema
from berth.model.records import BaseDecision, Decision, Proposal, Record, Refused

Entry = list[Record]


class Recorded(Schema, frozen=True):
    """A proposal whose verdict begins at `seq`. If it was accepted, admission may have made it advisory."""

    seq: int
    proposal: Proposal
    refusal: str | None = None
    ends_epoch: bool = False

    def seq_of(self, position: int) -> int:
        return self.seq + (position if self.refusal is None else 0)


def entries_of(records: Iterable[Record]) -> Iterator[Entry]:
    return (list(entry) for _, entry in groupby(records, key=_entry_key))


def proposal_in(entry: Entry) -> Recorded | None:
    first = entry[0]
    if isinstance(first, Refused):
        return Recorded(first.seq, first.proposal, first.reason, first.ends_epoch)
    if not isinstance(first, BaseDecision) or first.service is None:
        return None
    decisions = tuple(_unstamped(record) for record in entry if isinstance(record, BaseDecision))
    return Recorded(first.seq, Proposal(first.service, first.epoch, first.number, first.basis, decisions))


def _entry_key(record: Record) -> Hashable:
    return (record.service, record.epoch, record.number) if isinstance(record, BaseDecision) else record.seq


def _unstamped(decision: Decision) -> Decision:
    return replace(decision, seq=0, time=None, basis=0, service=None, epoch=0, number=0)
