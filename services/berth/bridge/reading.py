"""Lists and watches. What leaves this file holds only the fields that berth reads, and so no secrets."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterable
from typing import NamedTuple, TypeVar

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from berth.admission.listening import NODE_LEASES
from berth.admission.redaction import redacted
from berth.bridge.api import Api, path_of
from berth.bridge.errors import NO_ANSWER, TOO_MANY_REQUESTS, ApiError, error_in, pause_after
from berth.model.codec import Schema
from berth.model.config import AdmissionSettings
from berth.model.decoding import decode_events
from berth.model.errors import BadInputError
from berth.model.events import Apply, Delete, Event, Skip
from berth.model.meta import ObjectMeta

T = TypeVar("T")

PAGE_SIZE = 500
PAGE_TRIES = 6
# The server ends each watch on time, so one that outlasts this has lost its connection unnoticed.
WATCH_SECONDS = {"Pod": 10, "Node": 10, "Lease": 10}
QUIET_WATCH_SECONDS = 60
OVERDUE_SECONDS = 5


class Add(Apply, frozen=True, tag="ADDED"):
    """It means what `MODIFIED` does, but a recording is easier to read with it."""


class Batch(NamedTuple):
    """Events, and the version from which a watch carries on after them."""

    events: list[Event]
    version: str


class _Position(Schema, frozen=True):
    resource_version: str = ""
    next_page: str = msgspec.field(default="", name="continue")


class _Positioned(Schema, frozen=True):
    metadata: _Position


class _Page(_Positioned, frozen=True):
    items: list[Raw] | None = None


class _Change(Schema, frozen=True):
    type: str
    object: Raw


class Reader:
    """`settings` say which annotations to keep, and may change."""

    def __init__(
        self, api: Api, source: str, settings: Callable[[], AdmissionSettings], warn: Callable[[str], None]
    ) -> None:
        self.source = source
        self.warn = warn
        self._api = api
        self._settings = settings

    async def listing(self, kind: str) -> Batch:
        events: list[Event] = []
        page = await self._page(kind, "")
        while True:
            for item in page.items or ():
                # A list's items do not name their kind.
                document = b'{"kind":"%bList","items":[%b]}' % (kind.encode(), item)
                events += self._events_in(document, added=True)
            if not page.metadata.next_page:
                return Batch(events, page.metadata.resource_version)
            page = await self._page(kind, page.metadata.next_page)

    async def watching(self, kind: str, version: str) -> AsyncGenerator[Batch, None]:
        """Starts with an empty batch once the server has taken the watch, and ends when the server does."""
        seconds = WATCH_SECONDS.get(kind, QUIET_WATCH_SECONDS)
        query = {"watch": "true", "allowWatchBookmarks": "true", "resourceVersion": version}
        async with self._api.answering(
            "GET", _path_of(kind), None, query | {"timeoutSeconds": str(seconds)}, seconds + OVERDUE_SECONDS
        ) as answer:
            yield Batch([], version)
            rest = b""
            async for block in answer.content.iter_any():
                *lines, rest = (rest + block).split(b"\n")
                if lines:
                    yield self._batch_of(lines)

    async def _page(self, kind: str, after: str, failures: int = 0) -> _Page:
        try:
            query = {"limit": str(PAGE_SIZE), "continue": after}
            return _decoded(await self._api.call("GET", _path_of(kind), query=query), _Page)
        except ApiError as error:
            if error.code != TOO_MANY_REQUESTS or failures == PAGE_TRIES:
                raise
            await asyncio.sleep(pause_after(error, failures))
        return await self._page(kind, after, failures + 1)

    def _batch_of(self, lines: Iterable[bytes]) -> Batch:
        events: list[Event] = []
        for line in lines:
            change = _decoded(line, _Change)
            if change.type == "ERROR":
                raise error_in(bytes(change.object))
            if change.type != "BOOKMARK":
                events += self._events_in(line, added=change.type == "ADDED")
        return Batch(events, _decoded(change.object, _Positioned).metadata.resource_version)

    def _events_in(self, document: bytes, *, added: bool) -> list[Event]:
        try:
            return [self._stripped(event, added=added) for event in decode_events(document)]
        except BadInputError as error:
            warning = f"left out {str(error).removeprefix('item 1: ')}"
            self.warn(warning)
            return [Skip("unreadable object", warning[:1024], source=self.source)]

    def _stripped(self, event: Event, *, added: bool) -> Event:
        if isinstance(event, Apply):
            return (Add if added else Apply)(redacted(event.object, self._settings()), source=self.source)
        assert isinstance(event, Delete)
        gone = event.metadata
        metadata = ObjectMeta(gone.name, namespace=gone.namespace, uid=gone.uid)
        return replace(event, metadata=metadata, source=self.source)


def _path_of(kind: str) -> str:
    return path_of(kind, f"{NODE_LEASES}/" if kind == "Lease" else "")


def _decoded(document: bytes | Raw, expected: type[T]) -> T:
    try:
        return msgspec.json.decode(document, type=expected)
    except ValueError:
        raise ApiError(NO_ANSWER, "the server's answer is not what a Kubernetes API server gives") from None
