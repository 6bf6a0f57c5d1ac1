"""Reads the committed messages of a one-partition topic."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TypeAlias

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaTimeoutError

from berth.kafka.clients import Brokers
from berth.model.errors import UnreachableError

POLL_SECONDS = 0.1
# Compressed. A fetch is unpacked in one go, so this bounds how long the event loop is held.
FETCH_BYTES = 256 * 1024
SILENT_SECONDS = 3

Message: TypeAlias = ConsumerRecord


@asynccontextmanager
async def consuming(brokers: Brokers, wait_ms: int = 100) -> AsyncIterator[AIOKafkaConsumer]:
    """A request queues behind the fetch in flight for up to `wait_ms`. No offset is ever reset quietly."""
    async with brokers.consumer(
        auto_offset_reset="none", fetch_max_wait_ms=wait_ms, max_partition_fetch_bytes=FETCH_BYTES
    ) as consumer:
        yield consumer


@asynccontextmanager
async def reading(brokers: Brokers, topic: str, wait_ms: int = 100) -> AsyncIterator["Reader"]:
    async with consuming(brokers, wait_ms) as consumer:
        partition = TopicPartition(topic, 0)
        consumer.assign([partition])
        yield Reader(consumer, partition)


def is_answering(consumer: AIOKafkaConsumer, partition: TopicPartition) -> bool:
    """A poll is empty both when nothing is new and when the broker is gone."""
    answered_ms: int | None = consumer.last_poll_timestamp(partition)
    return answered_ms is not None and time.time() - answered_ms / 1000 < SILENT_SECONDS


class Reader:
    def __init__(self, consumer: AIOKafkaConsumer, partition: TopicPartition) -> None:
        self.lag = 0
        self._consumer = consumer
        self._partition = partition

    @property
    def answering(self) -> bool:
        return is_answering(self._consumer, self._partition)

    async def beginning(self) -> int:
        try:
            return int((await self._consumer.beginning_offsets([self._partition]))[self._partition])
        except KafkaTimeoutError:
            # aiokafka waits for a topic that it may not see, as it would for a broker.
            if (topic := self._partition.topic) not in await self._consumer.topics():
                raise UnreachableError(f"{topic} does not exist, or this user may not read it") from None
            raise

    async def end(self) -> int:
        """Stops short at an open transaction."""
        return int((await self._consumer.end_offsets([self._partition]))[self._partition])

    async def poll(self, seconds: float = POLL_SECONDS, limit: int | None = None) -> list[Message]:
        """Without a limit it returns whole batches, and so never half of a proposal's records."""
        polled = await self._consumer.getmany(timeout_ms=seconds * 1000, max_records=limit)
        self.lag = max(0, (self._consumer.last_stable_offset(self._partition) or 0) - await self._position())
        messages: list[Message] = polled.get(self._partition, [])
        return messages

    async def first_from(self, offset: int) -> Message | None:
        self._consumer.seek(self._partition, offset)
        while not (messages := await self.poll(limit=1)):
            # A new leader may report too low a watermark, but gives no end until it knows the true one.
            end, watermark = await self.end(), self._consumer.highwater(self._partition)
            if watermark is not None and max(end, watermark) <= await self._position():
                return None
        return messages[0]

    async def between(self, start: int, end: int) -> AsyncIterator[list[Message]]:
        """May run past `end`. Markers and aborted records use up offsets, so only the position tells."""
        self._consumer.seek(self._partition, start)
        while (position := await self._position()) < end:
            yield await self.poll()
            if await self._position() == position:
                await self.end()  # Raises if the broker is gone.

    async def _position(self) -> int:
        return int(await self._consumer.position(self._partition))
