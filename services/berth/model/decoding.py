"""Turns one message, or one document of a file, into events. Input is validated here and nowhere else."""

from collections.abc import Iterator
from typing import Any, cast

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from berth.model.codec import Schema, Time, convert, decoder
from berth.model.errors import BadInputError
from berth.model.events import Alive, Apply, Delete, EndSync, Event, Skip, StartSync, Undo
from berth.model.kinds import KINDS, AnyObject
from berth.model.meta import ObjectMeta

_DECODERS = {name: decoder(kind) for name, kind in KINDS.items()}
_OWN_EVENTS = ("SYNC_STARTED", "SYNC_ENDED", "UNDO", "ALIVE", "SKIP")
_decode_own_event = decoder(StartSync | EndSync | Undo | Alive | Skip)


class _Header(Schema, frozen=True):
    type: Any = None
    time: Time | None = None
    source: Any = ""
    simulated: bool = False
    object: Raw = Raw()
    api_version: str = ""
    kind: str = ""
    items: Raw = Raw()


class _Stub(Schema, frozen=True):
    metadata: ObjectMeta


_decode_header = decoder(_Header)


def decode_events(document: bytes, namespace: str = "default") -> list[Event]:
    """The events in one JSON value: a watch event, a bare object or a list."""
    try:
        return list(_events(document, namespace))
    except msgspec.DecodeError as error:
        raise BadInputError(str(error)) from error


def _events(document: bytes, namespace: str) -> Iterator[Event]:
    header = _decode_header(document)
    if header.kind:
        yield from _objects(document, header, _Header(), namespace)
    elif header.type in _OWN_EVENTS:
        yield _decode_own_event(document)
    elif header.type == "BOOKMARK":
        yield Skip("BOOKMARK", time=header.time)
    elif header.type in ("ADDED", "MODIFIED", "DELETED"):
        yield from _objects(header.object, _decode_header(header.object), header, namespace)
    else:
        raise BadInputError("neither an object with a `kind` nor an event with a known `type`")


def _objects(document: bytes | Raw, header: _Header, event: _Header, namespace: str) -> Iterator[Event]:
    if header.kind.endswith("List") and header.items:
        for item in msgspec.json.decode(header.items, type=list[Raw]):
            own = _decode_header(item)
            yield from _objects(
                item, own if own.kind else replace(own, kind=header.kind[:-4]), event, namespace
            )
        return
    kind = KINDS.get(header.kind)
    if kind is None or (header.api_version and header.api_version.rpartition("/")[0] != kind.group):
        yield Skip(header.kind, time=event.time)
        return
    try:
        read = (
            convert(msgspec.json.decode(document), _Stub)
            if event.type == "DELETED"
            else _DECODERS[header.kind](document)
        )
    except msgspec.ValidationError:
        read = convert(msgspec.json.decode(document), kind)
    metadata = replace(
        read.metadata, namespace=(read.metadata.namespace or namespace) if kind.namespaced else ""
    )
    if event.type == "DELETED":
        yield Delete(header.kind, metadata, time=event.time, source=event.source, simulated=event.simulated)
    else:
        applied = cast("AnyObject", replace(read, metadata=metadata))
        yield Apply(applied, time=event.time, source=event.source, simulated=event.simulated)
