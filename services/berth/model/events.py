"""What producers send: Kubernetes' watch events, and a few of berth's own."""

from datetime import datetime

from berth.model.codec import Schema, Time, to_document
from berth.model.kinds import KINDS, AnyObject
from berth.model.meta import Count, ObjectMeta, Positive


class BaseEvent(Schema, frozen=True, kw_only=True, tag_field="type"):
    time: Time | None = None
    source: str = ""
    simulated: bool = False


class Apply(BaseEvent, frozen=True, tag="MODIFIED"):
    """`ADDED`, `MODIFIED` or a bare object: it now looks like this."""

    object: AnyObject


class Delete(BaseEvent, frozen=True, tag="DELETED"):
    kind: str
    metadata: ObjectMeta


class StartSync(BaseEvent, frozen=True, tag="SYNC_STARTED"):
    """A full sync lists all that its source has of `kinds`, or of every kind if none is named."""

    full: bool = False
    kinds: tuple[str, ...] = ()


class EndSync(BaseEvent, frozen=True, tag="SYNC_ENDED"):
    pass


class Undo(BaseEvent, frozen=True, tag="UNDO"):
    seq: Positive
    reason: str = ""


class Alive(BaseEvent, frozen=True, tag="ALIVE"):
    """The source promises another `ALIVE` within this many seconds. Zero withdraws the promise."""

    within_seconds: Count = 15


class Skip(BaseEvent, frozen=True, tag="SKIP"):
    """Something that berth only counts: a bookmark, or an object of a kind that it does not read."""

    what: str
    warning: str = ""


Event = Apply | Delete | StartSync | EndSync | Undo | Alive | Skip


def as_watch_event(event: Event) -> object:
    """The event as a producer writes it."""
    document = to_document(event)
    if isinstance(event, Delete):
        document["object"] = {"kind": document.pop("kind"), "metadata": document.pop("metadata")}
    if "object" in document:
        group = KINDS[document["object"]["kind"]].group
        document["object"]["apiVersion"] = f"{group}/v1" if group else "v1"
    return document


Instant = tuple[datetime, list[Event]]
