"""Stores snapshots on their topic, and finds them again from the newest to the oldest."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from typing import NamedTuple

import structlog

from berth.kafka.clients import Brokers
from berth.kafka.outbox import Outbox
from berth.kafka.reader import Reader, reading
from berth.kafka.topics import Topics
from berth.model.cluster import Cluster
from berth.model.errors import BrokenJournalError
from berth.model.snapshot import dump, load

# A chunk's key: the seq and the journal offset of the snapshot's last record, then the chunk's index.
_KEY = re.compile(rb"([0-9]{1,18})@([0-9]{1,18})/([0-9]{1,9})")

log = structlog.get_logger()


class Stored(NamedTuple):
    """A snapshot that may or may not be whole. It lies between offsets `start` and `end` of its topic."""

    seq: int
    journal_offset: int
    written_at: datetime
    start: int
    end: int


class Snapshot(NamedTuple):
    stored: Stored
    chunks: list[bytes]
    cluster: Cluster


async def store(brokers: Brokers, topics: Topics, cluster: Cluster, journal_offset: int) -> None:
    """All of `cluster` must be committed. That makes the snapshot true even if a zombie writes it."""
    chunks = await asyncio.to_thread(dump, cluster)
    async with brokers.producer(enable_idempotence=True) as producer:
        outbox = Outbox(producer)
        for index, chunk in enumerate(chunks):
            outbox.add(topics.snapshots, chunk, b"%d@%d/%d" % (cluster.seq, journal_offset, index))
        await outbox.send()


@asynccontextmanager
async def shelf_of(brokers: Brokers, topics: Topics) -> AsyncIterator["Shelf"]:
    async with reading(brokers, topics.snapshots, wait_ms=5) as reader:
        yield Shelf(reader, topics.cluster)


class Shelf:
    def __init__(self, reader: Reader, cluster: str) -> None:
        self._reader = reader
        self._cluster = cluster

    async def newest_first(self, journal_beginning: int) -> AsyncIterator[Stored]:
        """Those that the journal carries on from. Each one's last key tells where it starts."""
        beginning, end = await self._reader.beginning(), await self._reader.end()
        while end > beginning:
            last = await self._reader.first_from(end - 1)
            if last is None or last.offset >= end or not (key := _KEY.fullmatch(last.key or b"")):
                end -= 1
                continue
            seq, journal_offset, index = map(int, key.groups())
            start = max(beginning, last.offset - index)
            if journal_offset >= journal_beginning:
                yield Stored(
                    seq, journal_offset, datetime.fromtimestamp(last.timestamp / 1000, UTC), start, end
                )
            end = start

    async def open(self, stored: Stored) -> Snapshot | None:
        """None, with a warning, if it is damaged or unfinished."""
        chunks = [
            message.value or b""
            async for messages in self._reader.between(stored.start, stored.end)
            for message in messages
            if message.offset < stored.end
        ]
        try:
            return Snapshot(stored, chunks, await asyncio.to_thread(load, chunks))
        except BrokenJournalError as error:
            log.warning("snapshot passed over", cluster=self._cluster, seq=stored.seq, reason=str(error))
            return None
