"""Brings the projection to the journal's end, with a reader that is many times as fast as a Faust stream."""

from collections.abc import Callable
from datetime import UTC, datetime

from berth.history.projection import Projection, Retention
from berth.kafka.clients import Brokers
from berth.kafka.follower import lost_beginning
from berth.kafka.pacing import paced
from berth.kafka.reader import reading
from berth.kafka.snapshots import Snapshot, Stored, shelf_of
from berth.kafka.topics import Topics
from berth.model.errors import BrokenJournalError
from berth.model.records import decode_record


class Recovery:
    """`offset` is that of the last record that the projection took."""

    def __init__(self, brokers: Brokers, topics: Topics, retention: Retention) -> None:
        self.projection = Projection(retention)
        self.offset = -1
        self._brokers = brokers
        self._topics = topics
        self._retention = retention

    def take(self, offset: int, value: bytes | None) -> None:
        if offset <= self.offset:
            return
        try:
            self.projection.apply(decode_record(value or b""))
        except Exception as error:
            reason = "it does not follow from the records before it" if isinstance(error, KeyError) else error
            raise BrokenJournalError(f"{self._topics.journal} at offset {offset}: {reason}") from error
        self.offset = offset

    async def catch_up(self, committed: int | None) -> None:
        """The tables are whole up to offset `committed`, so reading starts no later than that."""
        async with reading(self._brokers, self._topics.journal) as reader:
            beginning, end = await reader.beginning(), await reader.end()
            oldest = datetime.now(UTC) - self._retention.age

            def is_early_enough(stored: Stored) -> bool:
                fills_timeline = (
                    stored.written_at < oldest or end - stored.journal_offset > self._retention.records
                )
                return fills_timeline and stored.journal_offset < (committed or end)

            if self.offset < beginning and (snapshot := await self._start(beginning, is_early_enough)):
                self.projection.begin(snapshot.cluster)
                self.offset = snapshot.stored.journal_offset
            async for messages in reader.between(self.offset + 1, end):
                async for message in paced(messages):
                    self.take(message.offset, message.value)
        counted = max((window.seq for window in self.projection.figures.rows.values()), default=0)
        if counted > self.projection.timeline.head.seq:
            raise BrokenJournalError(
                f"history's tables reach record {counted}, and {self._topics.journal} does not. "
                "If the journal was made anew, delete the cluster's stories and figures topics"
            )

    async def _start(self, beginning: int, is_early_enough: Callable[[Stored], bool]) -> Snapshot | None:
        """The newest snapshot that is early enough, or else wherever the journal begins."""
        async with shelf_of(self._brokers, self._topics) as shelf:
            later = []
            async for stored in shelf.newest_first(beginning):
                if not is_early_enough(stored):
                    later.append(stored)
                elif snapshot := await shelf.open(stored):
                    return snapshot
            if not beginning:
                return None
            for stored in reversed(later):
                if snapshot := await shelf.open(stored):
                    return snapshot
        raise lost_beginning(self._topics, beginning)
