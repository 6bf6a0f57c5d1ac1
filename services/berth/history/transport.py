"""Faust's Kafka driver, mended. This reaches private names, which is why Faust's version is pinned."""

from asyncio import CancelledError
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError
from faust.transport.drivers import aiokafka as driver
from faust.types import TP

from berth.kafka.clients import REQUEST_SECONDS
from berth.kafka.ownership import SESSION_TIMEOUT_MS
from berth.kafka.reader import FETCH_BYTES, is_answering
from berth.kafka.security import security_options

# Stopping and rebalancing wait until the stream has taken all that was polled.
POLL_RECORDS = 1000


class _ConsumerThread(driver.AIOKafkaConsumerThread):
    def _create_worker_consumer(self, transport: driver.Transport) -> AIOKafkaConsumer:
        """Faust's own reads aborted records, and has no setting to stop it."""
        self._assignor = self.app.assignor
        return AIOKafkaConsumer(
            isolation_level="read_committed",
            bootstrap_servers=driver.server_list(transport.url, transport.default_port),
            client_id="berth",
            group_id=self.app.conf.id,
            partition_assignment_strategy=[self._assignor],
            enable_auto_commit=False,
            # A hole that this leaves in the journal shows as one in `seq`.
            auto_offset_reset="earliest",
            fetch_max_wait_ms=100,
            max_partition_fetch_bytes=FETCH_BYTES,
            max_poll_records=POLL_RECORDS,
            max_poll_interval_ms=int(self.app.conf.broker_max_poll_interval * 1000),
            session_timeout_ms=SESSION_TIMEOUT_MS,
            heartbeat_interval_ms=SESSION_TIMEOUT_MS // 6,
            request_timeout_ms=REQUEST_SECONDS * 1000,
            **security_options(),
        )

    async def _commit(self, offsets: Mapping[TP, int]) -> bool:
        """Faust's own ends the whole app when the broker is away."""
        await self._ensure_consumer().commit({TopicPartition(*each): at for each, at in offsets.items()})
        return True

    async def on_thread_stop(self) -> None:
        """While the broker is away, aiokafka lets out the cancellation of a fetch that it was retrying."""
        with suppress(CancelledError):
            await super().on_thread_stop()


class MendedConsumer(driver.Consumer):
    """An offset is committed only after `before_commit` has returned."""

    before_commit: Callable[[], Awaitable[None]]

    def _new_consumer_thread(self) -> _ConsumerThread:
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    async def _add_gap(self, tp: TP, offset_from: int, offset_to: int) -> None:
        """Faust counts the record after a gap as part of it, and then commits past one marker at a time."""
        await super()._add_gap(tp, offset_from, offset_to - 1)

    async def _commit(self, offsets: Mapping[TP, int]) -> bool:
        """If this one fails, the next will do just as well."""
        with suppress(KafkaError):
            await self.before_commit()
            return await super()._commit(offsets)
        return False

    async def skip_to(self, partition: TP, offset: int) -> None:
        """Takes effect when the stream resumes, which it does from the committed offset."""
        await self._commit({partition: offset})

    async def committed(self, partition: TP) -> int | None:
        ask = self._thread._ensure_consumer().committed
        offset: int | None = await self._thread.call_thread(ask, TopicPartition(*partition))
        return offset

    def lag_of(self, partition: TP) -> int:
        """Offsets of committed records that have not been polled."""
        if partition not in self.assignment():
            return 0
        state = self._thread._ensure_consumer()._subscription.subscription.assignment.state_value(partition)
        return max(0, int((state.lso or 0) - state.position)) if state.has_valid_position else 0

    def is_answering(self, partition: TP) -> bool:
        return partition in self.assignment() and is_answering(
            self._thread._ensure_consumer(), TopicPartition(*partition)
        )


class _Producer(driver.Producer):
    def _settings_auth(self) -> Mapping[str, Any]:
        return security_options()


class MendedTransport(driver.Transport):
    Consumer = MendedConsumer
    Producer = _Producer
