"""Keeps a fold of a cluster's journal: from the newest sound snapshot, then record by record."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from aiokafka.errors import OffsetOutOfRangeError

from berth.kafka.clients import Brokers
from berth.kafka.pacing import paced
from berth.kafka.reader import Message, Reader, reading
from berth.kafka.snapshots import shelf_of
from berth.kafka.topics import Topics
from berth.model.cluster import Cluster
from berth.model.errors import BrokenJournalError
from berth.model.fold import fold
from berth.model.records import Record, decode_record
from berth.model.state import Change

# Folding a record costs about as much as reading this many more bytes.
RECORD_WEIGHT = 200


class Follower:
    """`offset` is that of the last record folded. `weight` measures the journal since the last snapshot."""

    def __init__(self, brokers: Brokers, topics: Topics) -> None:
        self._brokers = brokers
        self._topics = topics
        self.reset()

    def reset(self, cluster: Cluster | None = None, offset: int = -1) -> None:
        self.cluster = cluster or Cluster()
        self.offset = offset
        self.weight = 0

    @asynccontextmanager
    async def caught_up(self) -> AsyncIterator[Reader]:
        """Folds all that is committed, and gives a reader of what comes after."""
        async with reading(self._brokers, self._topics.journal) as reader:
            beginning = await reader.beginning()
            if self.offset < beginning:
                await self._restore(beginning)
            if self.cluster.seq:
                await self._find_last_record(reader)
            async for messages in reader.between(self.offset + 1, await reader.end()):
                await self.fold_all(messages)
            yield reader

    async def catch_up(self) -> None:
        async with self.caught_up():
            pass

    async def fold_all(self, messages: list[Message]) -> None:
        async for message in paced(messages):
            self.fold(message)

    def fold(self, message: Message) -> tuple[Record, Sequence[Change]]:
        record = self._decode(message)
        try:
            changes = fold(self.cluster, record)
        except Exception as error:
            self.reset()
            raise BrokenJournalError(f"{self._place_of(message)}: {error}") from error
        self.offset = message.offset
        self.weight += len(message.value) + RECORD_WEIGHT
        return record, changes

    async def _restore(self, beginning: int) -> None:
        self.reset()
        async with shelf_of(self._brokers, self._topics) as shelf:
            async for stored in shelf.newest_first(beginning):
                if snapshot := await shelf.open(stored):
                    self.reset(snapshot.cluster, stored.journal_offset)
                    return
        if beginning:
            raise lost_beginning(self._topics, beginning)

    async def _find_last_record(self, reader: Reader) -> None:
        """Proves that this is still the journal that the fold came from."""
        with suppress(OffsetOutOfRangeError):
            if message := await reader.first_from(self.offset):
                record = self._decode(message)
                if (record.seq, record.time) == (self.cluster.seq, self.cluster.time):
                    return
        raise BrokenJournalError(
            f"{self._topics.journal} has lost record {self.cluster.seq}, which was at offset {self.offset}"
        )

    def _decode(self, message: Message) -> Record:
        try:
            return decode_record(message.value or b"")
        except ValueError as error:
            raise BrokenJournalError(f"{self._place_of(message)} is not a record: {error}") from error

    def _place_of(self, message: Message) -> str:
        return f"{self._topics.journal} at offset {message.offset}"


def lost_beginning(topics: Topics, beginning: int) -> BrokenJournalError:
    return BrokenJournalError(
        f"{topics.journal} has lost its records before offset {beginning}, and no sound snapshot covers them"
    )
