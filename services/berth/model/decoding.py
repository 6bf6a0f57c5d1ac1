"""Turns one message, or one document of a file, into events. Input is validated here and nowhere else."""

from collections.abc import Callable
from typing import Annotated, Any, Generic, Literal, TypeVar, cast

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from berth.model.codec import Schema, Time, convert, decoder
from berth.model.complaints import described, reason_of, with_key_named
from berth.model.errors import BadInputError
from berth.model.events import Alive, Apply, Delete, EndSync, Event, Offer, Skip, Source, StartSync, Undo
from berth.model.kinds import KINDS, AnyObject
from berth.model.meta import ObjectMeta
from berth.model.skipping import skipped_object, skipped_watch_error
from berth.model.timestamps import check_time, timestamps_in

T = TypeVar("T")

# etcd stores objects of up to 1.5 MiB. The rest is room for indentation.
MAX_OBJECT_BYTES = 4 * 2**20
# The API server cuts `generateName` to this, to leave room for a suffix.
_MAX_GENERATED_PREFIX = 58

_OwnEvent = StartSync | EndSync | Undo | Alive | Offer | Skip
_OWN_TYPES = ("SYNC_STARTED", "SYNC_ENDED", "UNDO", "ALIVE", "TERMS", "SKIP")
_WATCH_TYPES = ("ADDED", "MODIFIED", "DELETED", "BOOKMARK", "ERROR")
_SIMULATOR_TYPES = ("Add", "Update", "Delete")


class _Watch(Schema, frozen=True):
    type: Literal["ADDED", "MODIFIED", "DELETED", "BOOKMARK", "ERROR"]
    object: Raw = Raw()
    time: Time | None = None
    source: Source = ""
    simulated: bool = False


class _Header(Schema, frozen=True):
    """Kinds that berth does not read may use `type` and `items` for anything."""

    api_version: Annotated[str, msgspec.Meta(max_length=317)] | None = None
    kind: Annotated[str, msgspec.Meta(max_length=63)] | None = None
    type: Any = None
    items: Raw = Raw()
    event: Any = None


class _SimulatorLine(Schema, frozen=True):
    """What the recorder of kube-scheduler-simulator writes."""

    resource: Raw
    time: Time | None = None


class _Gone(Schema, frozen=True):
    metadata: ObjectMeta


class _Reader(Generic[T]):
    """Reads straight into the type. Only a document that fails is read again, without its nulls."""

    def __init__(self, expected: type[T]) -> None:
        self._expected = expected
        self._decode: Callable[[bytes | Raw], T] = decoder(expected)

    def read(self, document: bytes | Raw) -> T:
        try:
            return self._decode(document)
        except msgspec.ValidationError:
            plain = msgspec.json.decode(document)
        try:
            return convert(plain, self._expected)
        except msgspec.ValidationError as error:
            raise BadInputError(with_key_named(error, plain, self._expected)) from None


_BARE = _Watch("MODIFIED")
_UNLISTED = _Header()
_READERS = {name: _Reader(kind) for name, kind in KINDS.items()}
_GONE_READER = _Reader(_Gone)
_KINDS_BY_LOWER_CASE = {name.lower(): name for name in KINDS}
_decode_watch: Callable[[bytes | Raw], _Watch] = decoder(_Watch)
_decode_header: Callable[[bytes | Raw], _Header] = decoder(_Header)
_decode_items: Callable[[bytes | Raw], list[Raw] | None] = decoder(list[Raw] | None)


def decode_events(document: bytes, namespace: str = "default") -> list[Event]:
    """The events in one JSON value: a watch event, a bare object or a list. All of them, or an error."""
    try:
        if document[:64].lstrip().startswith(b"["):
            return _each(document, lambda item: _events(item, namespace))
        return _events(document, namespace)
    except (ValueError, RecursionError) as error:
        raise BadInputError(reason_of(error)) from None


def _events(document: bytes | Raw, namespace: str) -> list[Event]:
    try:
        watch = _decode_watch(document)
    except msgspec.ValidationError:
        header = _header_of(document)
        if header.kind:
            return _objects(document, header, _BARE, _UNLISTED, namespace)
        if header.type in _OWN_TYPES:
            own: Event = convert(msgspec.json.decode(document), cast("Any", _OwnEvent))
            check_time("time", own.time)
            return [own]
        if header.event in _SIMULATOR_TYPES:
            line = msgspec.json.decode(document, type=_SimulatorLine)
            watch = _Watch("DELETED" if header.event == "Delete" else "MODIFIED", line.resource, line.time)
        elif header.type in _WATCH_TYPES:
            watch = _with_nulls(document)
        else:
            raise BadInputError(
                "expected an object with a `kind`, or an event whose `type` is ADDED, MODIFIED or DELETED"
            ) from None
    check_time("time", watch.time)
    if watch.type == "BOOKMARK":
        return [Skip("BOOKMARK", time=watch.time, source=watch.source)]
    if not watch.object:
        raise BadInputError(f"the {watch.type} event has no `object`")
    if watch.type == "ERROR":
        return [replace(skipped_watch_error(watch.object), time=watch.time, source=watch.source)]
    return _objects(watch.object, _header_of(watch.object), watch, _UNLISTED, namespace)


def _header_of(document: bytes | Raw) -> _Header:
    try:
        return _decode_header(document)
    except msgspec.ValidationError as error:
        if " - at " in str(error):
            raise
        raise BadInputError(f"this is not a Kubernetes object or event: {error}") from None


def _with_nulls(document: bytes | Raw) -> _Watch:
    fields = msgspec.json.decode(document, type=dict[str, Raw])
    present = {name: value for name, value in fields.items() if value != Raw(b"null")}
    return _decode_watch(msgspec.json.encode(present))


def _objects(
    document: bytes | Raw, header: _Header, watch: _Watch, listed: _Header, namespace: str
) -> list[Event]:
    """The items of a typed list, such as a PodList, take their kind from it: `listed`."""
    kind = header.kind or listed.kind
    api_version = header.api_version or (listed.api_version if kind == listed.kind else "") or ""
    if not kind:
        raise BadInputError("the object has no `kind`")
    if kind.endswith("List") and (header.items or kind == "List"):
        of_items = _Header(api_version, kind.removesuffix("List"))
        return _each(
            header.items or b"null", lambda item: _objects(item, _header_of(item), watch, of_items, namespace)
        )

    # A custom resource's group has a dot, and its kind may be a namesake of one that berth reads.
    group = api_version.rpartition("/")[0]
    known = kind if kind in KINDS else _KINDS_BY_LOWER_CASE.get(kind.lower())
    if known is None or ("." in group and group != KINDS[known].group):
        skip = skipped_object(kind, document, group=group if known else "")
        return [replace(skip, time=watch.time, source=watch.source)]
    try:
        if known != kind:
            raise BadInputError(f"`kind` must be written {known}")
        return [_event(document, kind, watch, namespace)]
    except ValueError as error:
        raise BadInputError(f"{described(kind, document)}: {reason_of(error)}") from None


def _each(items: bytes | Raw, events_of: Callable[[Raw], list[Event]]) -> list[Event]:
    events = []
    for number, item in enumerate(_decode_items(items) or (), start=1):
        try:
            events += events_of(item)
        except ValueError as error:
            raise BadInputError(f"item {number}: {reason_of(error)}") from None
    return events


def _event(document: bytes | Raw, kind: str, watch: _Watch, namespace: str) -> Apply | Delete:
    if len(document) > MAX_OBJECT_BYTES:
        raise BadInputError(f"it is past the limit of {MAX_OBJECT_BYTES // 2**20} MiB for one object")
    if watch.type == "DELETED":
        metadata = _GONE_READER.read(document).metadata
        if not metadata.name:
            raise BadInputError("`metadata.name` is missing")
        metadata = _located(metadata, kind, namespace)
        return Delete(kind, metadata, time=watch.time, source=watch.source, simulated=watch.simulated)

    read = cast("AnyObject", _READERS[kind].read(document))
    for field, time in timestamps_in(read):
        check_time(field, time)
    if (metadata := _located(_named(read.metadata), kind, namespace)) is not read.metadata:
        read = replace(read, metadata=metadata)
    return Apply(read, time=watch.time, source=watch.source, simulated=watch.simulated)


def _named(metadata: ObjectMeta) -> ObjectMeta:
    if metadata.name:
        return metadata
    if not metadata.generate_name:
        raise BadInputError("`metadata.name` is missing")
    return replace(metadata, generate_name=metadata.generate_name[:_MAX_GENERATED_PREFIX])


def _located(metadata: ObjectMeta, kind: str, namespace: str) -> ObjectMeta:
    namespace = (metadata.namespace or namespace) if KINDS[kind].namespaced else ""
    return metadata if namespace == metadata.namespace else replace(metadata, namespace=namespace)
