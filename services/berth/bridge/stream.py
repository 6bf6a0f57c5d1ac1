"""One stream of events from all the watches, which says so whenever it may be behind the cluster."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import aclosing
from time import monotonic

from berth.bridge.api import plural_of
from berth.bridge.errors import FORBIDDEN, NO_ANSWER, NOT_FOUND, ApiError, pause_after
from berth.bridge.reading import Reader
from berth.bridge.tasks import Crew
from berth.model.errors import BadInputError
from berth.model.events import Alive, EndSync, Event, Skip, StartSync
from berth.model.kinds import KINDS

ALIVE_EVERY_SECONDS = 5
ALIVE_WITHIN_SECONDS = 15
# A watch never says that it has caught up. Its backlog, or its 410, comes at once.
SETTLE_SECONDS = 0.5
SHORTEST_WATCH_SECONDS = 1

Send = Callable[[list[Event]], Awaitable[None]]


class Stream:
    """A gap is a partial sync of its own, so nothing is decided in it, and a broken `ALIVE` promise.

    A batch that ends with `gap_opens` or `gap_closes` marks it. A `thorough` stream refuses to do
    without a kind that it may not read.
    """

    def __init__(self, reader: Reader, send: Send, *, thorough: bool) -> None:
        self._reader, self._send, self._thorough = reader, send, thorough
        self._source = reader.source
        self.gap_opens = StartSync(source=f"{reader.source}/gap")
        self.gap_closes = EndSync(source=self.gap_opens.source)
        self._kinds = list(KINDS)
        self._versions: dict[str, str] = {}
        self._notes: list[Event] = []
        self._hears_leases = True
        self._live = self._has_been_live = False

    async def run(self) -> None:
        """Until cancelled."""
        failures, reported = 0, ""
        await self._open_gap()
        while True:
            try:
                if listed := await self.listing(kind for kind in self._kinds if kind not in self._versions):
                    await self._send(listed)
                await self._watch_all()
            except ApiError as error:
                failures, reported = (0, "") if self._live else (failures + 1, reported)
                # Each time, since admission ends a partial sync that falls silent.
                await self._open_gap()
                if reported != str(error):
                    self._reader.warn(f"out of touch with the cluster, and trying again: {error}")
                    reported = str(error)
                await asyncio.sleep(pause_after(error, failures))

    async def listing(self, kinds: Iterable[str]) -> list[Event]:
        """One full sync, which starts only when the last page has been read."""
        batches = {}
        for kind in list(kinds):
            try:
                batches[kind] = await self._reader.listing(kind)
            except ApiError as error:
                self._do_without(kind, "list", error)
        if not batches:
            return []
        self._versions |= {kind: batch.version for kind, batch in batches.items()}
        listed = [event for batch in batches.values() for event in batch.events]
        return [
            StartSync(full=True, kinds=tuple(batches), source=self._source),
            *listed,
            *self._take_notes(),
            EndSync(source=self._source),
        ]

    async def _open_gap(self) -> None:
        self._live = False
        await self._send([Alive(1, source=self._source), self.gap_opens])

    async def _watch_all(self) -> None:
        if not self._kinds:
            raise BadInputError("these credentials may not list and watch anything that berth reads")
        crew, opened = Crew(), {kind: asyncio.Event() for kind in self._kinds}
        for kind, is_open in opened.items():
            crew.start(self._watch(kind, is_open))
        crew.start(self._keep_promise(opened.values()))
        await crew.work()

    async def _watch(self, kind: str, is_open: asyncio.Event) -> None:
        try:
            while True:
                started_at = monotonic()
                async with aclosing(self._reader.watching(kind, self._versions[kind])) as batches:
                    async for events, version in batches:
                        is_open.set()
                        if events:
                            await self._send(events)
                        self._versions[kind] = version
                if monotonic() - started_at < SHORTEST_WATCH_SECONDS:
                    raise ApiError(NO_ANSWER, f"the watch of {plural_of(kind)} was closed at once")
        except ApiError as error:
            if error.expired:
                # After a gap, the others have most likely expired too.
                for expired in [kind] if self._live else self._kinds:
                    self._versions.pop(expired, None)
            self._do_without(kind, "watch", error)
            # Leases that were listed and are not watched would all seem to fall silent.
            self._hears_leases &= kind != "Lease"
            is_open.set()

    async def _keep_promise(self, watches: Iterable[asyncio.Event]) -> None:
        for is_open in watches:
            await is_open.wait()
        await asyncio.sleep(SETTLE_SECONDS)
        promise = [Alive(ALIVE_WITHIN_SECONDS, source=self._source)] if self._hears_leases else []
        self._live = self._has_been_live = True
        await self._send([*self._take_notes(), *promise, self.gap_closes])
        while promise:
            await asyncio.sleep(ALIVE_EVERY_SECONDS)
            await self._send([*promise])

    def _do_without(self, kind: str, verb: str, error: ApiError) -> None:
        """Only at the start: a server that has just come back refuses all until it has read its rules."""
        if self._has_been_live or error.code not in (FORBIDDEN, NOT_FOUND):
            raise error
        if self._thorough and error.code == FORBIDDEN:
            raise BadInputError(f"berth cannot schedule unless it may {verb} {plural_of(kind)}: {error}")
        cause = "may not" if error.code == FORBIDDEN else "the API server has no way to"
        note = f"{cause} {verb} {plural_of(kind)}, so berth goes on without them"
        self._kinds.remove(kind)
        self._notes.append(Skip(kind, note, source=self._source))
        self._reader.warn(note)

    def _take_notes(self) -> list[Event]:
        notes, self._notes = self._notes, []
        return notes
