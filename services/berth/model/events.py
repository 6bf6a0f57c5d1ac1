"""What producers send: Kubernetes' watch events, and a few of berth's own."""

from datetime import datetime
from typing import Annotated

import msgspec

from berth.model.codec import Schema, Time, to_document
from berth.model.config import Terms
from berth.model.kinds import KINDS, AnyObject
from berth.model.meta import Count, ObjectMeta

Source = Annotated[str, msgspec.Meta(max_length=253)]
Remark = Annotated[str, msgspec.Meta(max_length=1024)]


class BaseEvent(Schema, frozen=True, kw_only=True, tag_field="type"):
    time: Time | None = None
    source: Source = ""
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
    seq: Annotated[int, msgspec.Meta(ge=1, le=2**63 - 1)]
    reason: str = ""


class Alive(BaseEvent, frozen=True, tag="ALIVE"):
    """The source promises another `ALIVE` within this many seconds. Zero withdraws the promise."""

    within_seconds: Count = 15


class Offer(BaseEvent, frozen=True, tag="TERMS"):
    """A bridge's terms, which hold until the next. None withdraws them."""

    terms: Terms | None = None


class Skip(BaseEvent, frozen=True, tag="SKIP"):
    """Something that berth only counts: a bookmark, or an object of a kind that it does not read."""

    what: Remark
    warning: Remark = ""


Event = Apply | Delete | StartSync | EndSync | Undo | Alive | Offer | Skip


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
