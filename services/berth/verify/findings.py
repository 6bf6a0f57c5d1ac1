"""What checking a journal finds."""

from dataclasses import dataclass, field
from typing import NamedTuple

from berth.model.codec import to_document
from berth.model.records import BaseDecision, Record, Refused, ServiceName


class Fault(NamedTuple):
    """What is wrong with the record at `seq`, or with its absence."""

    seq: int
    problem: str


@dataclass
class Unchecked:
    """An epoch's proposals that could not be decided again."""

    service: ServiceName
    epoch: int
    reason: str
    proposals: int = 0


@dataclass
class Report:
    """With a `fault`, the figures say only how far the check got."""

    first_seq: int
    records: int = 0
    proposals_rerun: int = 0
    reservations_ended: int = 0
    bindings: int = 0
    unchecked: list[Unchecked] = field(default_factory=list)
    fault: Fault | None = None


def describe(record: Record) -> str:
    """As in `Bound default/web-1 on n1`."""
    if isinstance(record, Refused):
        return " ".join(["Refused", *map(describe, record.proposal.decisions[:1])])
    words = [type(record).__name__]
    if pod := getattr(record, "pod", ""):
        words.append(pod)
    if taint := getattr(record, "taint", None):
        words.append(taint.identity)
    if node := getattr(record, "node", ""):
        words += ["on", node]
    return " ".join(words)


def contrast(recorded: Record, decided: Record) -> str:
    """The decision that was made, with the fields that tell it from the recorded one."""
    if describe(recorded) != describe(decided):
        return describe(decided)
    theirs, ours = to_document(recorded), to_document(decided)
    fields = [name for name in ours | theirs if ours.get(name) != theirs.get(name)]
    return "it with " + ", ".join(
        f"`{name}` {ours.get(name, 'unset')}, not {theirs.get(name, 'unset')}" for name in fields
    )


def fault_in(record: Record, problem: str, seq: int | None = None) -> Fault:
    """`seq` is for a decision whose stamps have been taken off."""
    author = f", by {record.service}" if isinstance(record, BaseDecision) and record.service else ""
    return Fault(seq or record.seq, f"{describe(record)}{author}: {problem}")
