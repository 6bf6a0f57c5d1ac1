"""Gathers messages into as few produce batches as it can, and sends them."""

import asyncio
from collections import defaultdict

from aiokafka import AIOKafkaProducer
from aiokafka.producer.message_accumulator import BatchBuilder

from berth.kafka.clients import BATCH_BYTES

# Below the request timeout, so that a send is given up on here before aiokafka tries it again.
SEND_SECONDS = 8
FRAMING_BYTES = 32


class Outbox:
    def __init__(self, producer: AIOKafkaProducer) -> None:
        self._producer = producer
        self._batches: defaultdict[str, list[BatchBuilder]] = defaultdict(list)

    def __bool__(self) -> bool:
        return bool(self._batches)

    def make_room(self, topic: str, size: int) -> None:
        """The topic's next `size` bytes will share a batch, which Kafka stores whole or not at all."""
        batches = self._batches[topic]
        if not batches or batches[-1].size() + size > BATCH_BYTES:
            batches.append(self._producer.create_batch())

    def add(self, topic: str, value: bytes, key: bytes | None = None) -> None:
        self.make_room(topic, len(value) + len(key or b"") + FRAMING_BYTES)
        # An empty batch takes a message of any size, which the broker may then refuse.
        self._batches[topic][-1].append(timestamp=None, key=key, value=value)

    async def send(self) -> dict[str, int]:
        """The offset of each topic's last message, once the broker has all of them."""
        batches, self._batches = self._batches, defaultdict(list)
        offsets = await asyncio.gather(*(self._send(*each) for each in batches.items()))
        return dict(zip(batches, offsets, strict=True))

    async def commit(self) -> dict[str, int]:
        """Sends in one transaction. aiokafka would commit despite a failed send, so each is awaited first."""
        await self._producer.begin_transaction()
        offsets = await self.send()
        async with asyncio.timeout(SEND_SECONDS):
            await self._producer.commit_transaction()
        return offsets

    async def _send(self, topic: str, batches: list[BatchBuilder]) -> int:
        last_offset = -1
        for batch in batches:
            if count := batch.record_count():
                async with asyncio.timeout(SEND_SECONDS):
                    delivery = await self._producer.send_batch(batch, topic, partition=0)
                    last_offset = (await delivery).offset + count - 1
        return last_offset
