"""Which clusters are this replica's. A service's replicas share out the journals in a consumer group."""

import asyncio
from collections.abc import Callable, Collection
from contextlib import suppress

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.errors import CommitFailedError

from berth.kafka.assignor import Assignor
from berth.kafka.clients import REQUEST_SECONDS, Brokers

# The least that a broker allows by default. A killed replica's clusters move when it has passed.
SESSION_TIMEOUT_MS = 6000
HEARTBEAT_INTERVAL_MS = 500
NO_OFFSET = -1


class Ownership(ConsumerRebalanceListener):  # type: ignore[misc]
    """Work goes on through a rebalance, since most clusters come straight back and epochs fence the rest."""

    def __init__(
        self, service: str, journals: Collection[str], on_change: Callable[[set[str]], None]
    ) -> None:
        self._group = f"berth.{service}"
        self._journals = list(journals)
        self._on_change = on_change
        self._assignor = Assignor()
        self._consumer: AIOKafkaConsumer = None
        self._owned: set[str] = set()

    async def keep(self, brokers: Brokers) -> None:
        """Stay in the group. Nothing is read through it."""
        async with brokers.consumer(
            group_id=self._group,
            partition_assignment_strategy=[self._assignor],
            session_timeout_ms=SESSION_TIMEOUT_MS,
            heartbeat_interval_ms=HEARTBEAT_INTERVAL_MS,
        ) as self._consumer:
            try:
                self._consumer.subscribe(self._journals, listener=self)
                while True:
                    await self._consumer.getmany(timeout_ms=1000)
            finally:
                self._owned = set()

    async def confirm(self, journal: str) -> None:
        """The broker takes a commit only from a member of the group's current generation."""
        while True:
            if journal in self._owned:
                with suppress(CommitFailedError):
                    async with asyncio.timeout(REQUEST_SECONDS):
                        await self._consumer.commit({TopicPartition(journal, 0): NO_OFFSET})
                    if journal in self._owned:
                        return
            await asyncio.sleep(0.1)

    def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        self._owned = set()

    def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self._consumer.pause(*assigned)
        self._owned = {partition.topic for partition in assigned}
        self._on_change(self._owned)
