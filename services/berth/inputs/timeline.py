"""Merges files into one series of instants, holding only a window of each in memory."""

import heapq
from bisect import insort
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain, groupby
from operator import itemgetter
from typing import NamedTuple

from berth.inputs.files import documents_in, files_in, name_of
from berth.inputs.journal import Journal, is_record
from berth.inputs.json_documents import Document
from berth.inputs.recordings import is_recorded
from berth.model.config import Config
from berth.model.decoding import MAX_OBJECT_BYTES, decode_events
from berth.model.errors import BadInputError
from berth.model.events import Apply, Event, Instant, Skip
from berth.model.timestamps import DELETION, EARLIEST, timestamps_in

# How many events of its file an event may come after, and still be put in its place.
REORDER_WINDOW = 10_000
# Many files share this between them, so that a folder of rotated logs is streamed too.
_ALL_WINDOWS = 50_000
_SMALLEST_WINDOW = 100
_MAX_WARNINGS = 100

# Sorts before any time, until the input's start is known.
_AT_START = EARLIEST - timedelta(seconds=1)
_time_of = itemgetter(0)

Warn = Callable[[str], None]


class Input(NamedTuple):
    """`config` is the one that a journal starts with. Instants are read as they are asked for."""

    instants: Iterator[Instant]
    config: Config | None = None
    journal: Journal | None = None  # if one journal is the whole input
    recorded: bool = False


def read_instants(
    paths: Sequence[str], namespace: str = "default", warn: Warn = lambda _: None
) -> Iterator[Instant]:
    """The events in files, folders and `-`, grouped by time. Times are in UTC, and only go forward."""
    return read_input(paths, namespace, warn).instants


def read_input(paths: Sequence[str], namespace: str, warn: Warn) -> Input:
    named = files_in(paths)
    reach = min(REORDER_WINDOW, max(_ALL_WINDOWS // max(len(named), 1), _SMALLEST_WINDOW))
    found = {path: _read_file(path, namespace, reach) for path in named}
    files = [file for file in found.values() if file]
    for empty in (name_of(path) for path, file in found.items() if not file):
        if not files:
            raise BadInputError(f"{empty} is empty")
        warn(f"{empty} is empty")
    config = next((file.config for file in files if file.config), None)
    return Input(
        _merged([file.instants for file in files], warn),
        config,
        files[0].journal if len(files) == 1 else None,
        any(file.recorded for file in files),
    )


def journal_input(name: str, lines: Iterable[bytes], warn: Warn) -> Input:
    journal = Journal(name, enumerate(lines, start=1))
    return Input(_merged([journal.instants()], warn), journal.config, journal)


def _read_file(path: str, namespace: str, reach: int) -> Input | None:
    name, documents = name_of(path), documents_in(path)
    first = next(documents, None)
    if first is None:
        return None
    # Anything longer is a list, and each look at one takes a pass over all of it.
    is_single = len(first[1]) <= MAX_OBJECT_BYTES
    if is_single and is_record(first[1]):
        journal = Journal(name, chain([first], documents))
        return Input(journal.instants(), journal.config, journal)
    return Input(
        _in_order(name, chain([first], documents), namespace, reach),
        recorded=is_single and is_recorded(first[1]),
    )


def _in_order(name: str, documents: Iterable[Document], namespace: str, reach: int) -> Iterator[Instant]:
    window: deque[Instant] = deque()
    time = released = _AT_START
    for line, document in documents:
        try:
            events = decode_events(document, namespace)
        except BadInputError as error:
            raise BadInputError(f"{name}: line {line}: {error}") from None
        for event in events:
            time = event.time or time
            if not window or time >= window[-1][0]:
                window.append((time, [event]))
            elif time >= released:
                insort(window, (time, [event]), key=_time_of)
            else:
                raise BadInputError(
                    f"{name}: line {line}: `time`: {time.isoformat()} is earlier than the "
                    f"{reach:,} events before it; sort the file by time"
                )
        while len(window) > reach:
            released = window[0][0]
            yield window.popleft()
    while window:
        yield window.popleft()


def _merged(files: Sequence[Iterator[Instant]], warn: Warn) -> Iterator[Instant]:
    """Events that come before any time in their file open the first instant."""
    warned: set[str] = set()
    untimed: list[Event] = []
    for time, parts in groupby(heapq.merge(*files, key=_time_of), key=_time_of):
        events = [event for _, part in parts for event in part]
        for warning in (event.warning for event in events if isinstance(event, Skip)):
            if warning and warning not in warned and len(warned) < _MAX_WARNINGS:
                warned.add(warning)
                warn(warning)
        if time == _AT_START:
            untimed = events
        else:
            yield time.astimezone(UTC), untimed + events
            untimed = []
    if untimed:
        yield _newest_timestamp(untimed).astimezone(UTC), untimed


def _newest_timestamp(events: Iterable[Event]) -> datetime:
    """A deletion's timestamp is its deadline, which may lie after the moment of the dump."""
    applied = (event.object for event in events if isinstance(event, Apply))
    times = (time for each in applied for field, time in timestamps_in(each) if field != DELETION)
    return max(times, default=EARLIEST)
