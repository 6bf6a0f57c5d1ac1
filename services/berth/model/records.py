"""The journal's records, and the proposals that ask for them. This file is the stored format."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Literal

from berth.model.codec import Schema, Time, decoder
from berth.model.config import Config
from berth.model.kinds import AnyObject
from berth.model.node import Taint

JOURNAL_FORMAT = 1
REPLAY_INSTANCE = "replay"
BEGINNING = datetime(1970, 1, 1, tzinfo=UTC)

ServiceName = Literal["admission", "scheduler", "hints", "lifecycle", "descheduler"]
Stage = Literal["PreEnqueue", "PreFilter", "Filter", "Reserve", "Permit", "PreBind"]


class BaseRecord(Schema, frozen=True, kw_only=True, tag_field="type", tag=True):
    """Admission fills in `seq`, which counts from 1, and `time`."""

    seq: int = 0
    time: Time | None = None


class BaseDecision(BaseRecord, frozen=True, kw_only=True):
    """Admission copies these fields from the proposal. One proposal's records share them."""

    basis: int = 0
    service: ServiceName | None = None
    epoch: int = 0
    number: int = 0
    advisory: bool = False


class VolumeChoice(Schema, frozen=True):
    """Where a claim that waited for its pod gets its storage: this volume, or else a new one."""

    claim: str
    volume: str = ""


class Placement(BaseDecision, frozen=True):
    """`unchecked` lists requested resources that the pod's profile does not require the node to have."""

    pod: str
    uid: str
    node: str
    volumes: tuple[VolumeChoice, ...] = ()
    unchecked: tuple[str, ...] = ()


class Reserved(Placement, frozen=True):
    """The pod holds its room while Permit and PreBind plugins run."""


class Bound(Placement, frozen=True):
    """`reserved` says that this is the outcome of Permit and PreBind, and follows a `Reserved`."""

    reserved: bool = False


class Gated(BaseDecision, frozen=True):
    """A PreEnqueue plugin keeps the pod from being tried."""

    pod: str
    uid: str
    plugin: str
    message: str


class Unschedulable(BaseDecision, frozen=True):
    """`released` is the node of the reservation that this ends; `nominated`, of a nomination it keeps."""

    pod: str
    uid: str
    plugins: tuple[str, ...]
    message: str
    stage: Stage = "Filter"
    released: str = ""
    nominated: str = ""


class Failed(BaseDecision, frozen=True):
    pod: str
    uid: str
    plugin: str
    message: str
    released: str = ""


class Nominated(BaseDecision, frozen=True):
    """`displaced` are the less important pods that lose their nomination to this node."""

    pod: str
    uid: str
    node: str
    victims: tuple[str, ...]
    displaced: tuple[str, ...] = ()


class Requeued(BaseDecision, frozen=True):
    pod: str
    uid: str
    plugin: str
    cause: int


class Tainted(BaseDecision, frozen=True):
    """`silence` says that heartbeats stopped. `since` carries over the time of a taint that it replaces."""

    node: str
    taint: Taint
    silence: bool = False
    since: Time | None = None


class Untainted(BaseDecision, frozen=True):
    node: str
    taint: Taint


class Evicted(BaseDecision, frozen=True):
    """`reason` names the rule. `silence` says that it rests on the node's heartbeats having stopped."""

    pod: str
    uid: str
    node: str
    reason: str
    message: str = ""
    preemptor: str = ""
    silence: bool = False


Decision = (
    Reserved | Bound | Gated | Unschedulable | Failed | Nominated | Requeued | Tainted | Untainted | Evicted
)


class Proposal(Schema, frozen=True, tag_field="type", tag=True):
    """Decisions that stand or fall together. `number` counts from 1 in each epoch."""

    service: ServiceName
    epoch: int
    number: int
    basis: int
    decisions: tuple[Decision, ...]


class Started(BaseRecord, frozen=True):
    """Opens an epoch, which is known by this record's `seq`. Admission's states the journal's `format`."""

    service: ServiceName
    instance: str
    version: str
    replaces: int = 0
    format: int = 0


class Refused(BaseRecord, frozen=True):
    proposal: Proposal
    reason: str
    ends_epoch: bool = False


class Undone(BaseRecord, frozen=True):
    """The decision at `undoes`, of type `decision`, could not be carried out."""

    undoes: int
    decision: Literal["Bound", "Nominated", "Evicted", "Tainted"]
    node: str
    pod: str = ""
    uid: str = ""
    taint: Taint | None = None
    reason: str = ""


class Applied(BaseRecord, frozen=True):
    """`provisional` says that the pod arrived in a sync, and takes the cluster's defaults at its end."""

    object: AnyObject
    source: str = ""
    simulated: bool = False
    provisional: bool = False


class Deleted(BaseRecord, frozen=True):
    kind: str
    key: str
    uid: str = ""
    simulated: bool = False


class Listed(BaseRecord, frozen=True):
    """A full sync listed an object that has not changed."""

    kind: str
    key: str


class SyncStarted(BaseRecord, frozen=True):
    source: str = ""
    full: bool = False
    kinds: tuple[str, ...] = ()


class SyncEnded(BaseRecord, frozen=True):
    source: str = ""


class Announced(BaseRecord, frozen=True):
    """A source promised to be heard this often, or with zero withdrew its promise."""

    source: str
    within_seconds: int


class Tick(BaseRecord, frozen=True):
    """The nodes heard from since the last tick, and whether berth was listening all that while.

    `last` says that a replay's input has ended, which unlike an outage leaves no news to wait for.
    """

    heard: tuple[str, ...] = ()
    listening: bool = True
    last: bool = False


class Configured(BaseRecord, frozen=True):
    """Ends every service's epoch, so that a service lives under one config."""

    config: Config


class Checkpoint(BaseRecord, frozen=True):
    """Ends a batch: the next offset to read of each `topic:partition`, and what the batch skipped."""

    offsets: dict[str, int] = {}
    skipped: dict[str, int] = {}


Record = (
    Decision
    | Started
    | Refused
    | Undone
    | Applied
    | Deleted
    | Listed
    | SyncStarted
    | SyncEnded
    | Announced
    | Tick
    | Configured
    | Checkpoint
)

# What users see: on the output topics, and in `-o jsonl`.
Outcome = Bound | Unschedulable | Failed | Nominated | Requeued | Tainted | Untainted | Evicted | Undone

decode_record: Callable[[bytes], Record] = decoder(Record)
decode_proposal: Callable[[bytes], Proposal | Started] = decoder(Proposal | Started)


def ends_reservation(decision: BaseDecision) -> bool:
    """Whether this is what Permit or PreBind did, and so not something that a rerun can check."""
    if isinstance(decision, Bound):
        return decision.reserved
    return isinstance(decision, Unschedulable | Failed) and bool(decision.released)
