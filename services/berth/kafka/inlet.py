"""Admission's inputs. The journal says where each resumes, so no offset is committed to Kafka."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, TopicPartition

from berth.kafka.clients import Brokers
from berth.kafka.reader import Message, is_answering
from berth.model.errors import BrokenJournalError

MESSAGES_PER_POLL = 1000


class Loss(NamedTuple):
    """Messages that Kafka deleted before admission read them."""

    partition: TopicPartition
    offset: int
    size: int


async def partitions_of(brokers: Brokers, topics: Iterable[str]) -> list[TopicPartition]:
    """A consumer has no call that waits for a topic's metadata, and a producer does."""
    async with brokers.producer() as producer:
        return [
            TopicPartition(topic, number)
            for topic in topics
            for number in sorted(await producer.partitions_for(topic))
        ]


def label_of(partition: TopicPartition) -> str:
    return f"{partition.topic}:{partition.partition}"


class Inlet:
    def __init__(self, consumer: AIOKafkaConsumer, partitions: list[TopicPartition]) -> None:
        self._consumer = consumer
        self._positions = dict.fromkeys(partitions, 0)
        self._written_before: dict[TopicPartition, int] | None = None

    async def resume(self, offsets: Mapping[str, int]) -> list[Loss]:
        partitions = list(self._positions)
        self._consumer.assign(partitions)
        beginnings = await self._consumer.beginning_offsets(partitions)
        ends = await self._consumer.end_offsets(partitions)
        losses = []
        for partition, beginning in beginnings.items():
            offset = offsets.get(label_of(partition), beginning)
            if offset > ends[partition]:
                raise BrokenJournalError(
                    f"the journal has read {partition.topic} up to offset {offset}, but it ends at "
                    f"{ends[partition]}: was it deleted and made again?"
                )
            if offset < beginning:
                losses.append(Loss(partition, offset, beginning - offset))
            self._positions[partition] = max(offset, beginning)
            self._consumer.seek(partition, self._positions[partition])
        return losses

    async def poll(self, seconds: float) -> list[Message]:
        polled = await self._consumer.getmany(timeout_ms=seconds * 1000, max_records=MESSAGES_PER_POLL)
        for partition in self._positions:
            self._positions[partition] = await self._consumer.position(partition)
        return [message for messages in polled.values() for message in messages]

    def moved_since(self, offsets: Mapping[str, int]) -> dict[str, int]:
        labelled = {label_of(partition): position for partition, position in self._positions.items()}
        return {label: position for label, position in labelled.items() if offsets.get(label) != position}

    @property
    def lag(self) -> int:
        return sum(max(0, end - self._positions[partition]) for partition, end in self._written().items())

    def has_kept_up(self) -> bool:
        """Whether all has been read that was there when this was last asked, however much has come since."""
        before = self._written_before
        answering = all(is_answering(self._consumer, partition) for partition in self._positions)
        self._written_before = self._written() if answering else None
        return (
            answering and before is not None and all(self._positions[each] >= before[each] for each in before)
        )

    def _written(self) -> dict[TopicPartition, int]:
        return {partition: self._consumer.highwater(partition) or 0 for partition in self._positions}
