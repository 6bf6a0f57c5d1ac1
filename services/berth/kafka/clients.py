"""Connections to the brokers. aiokafka can wait for ever, so each wait here has a deadline."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager, suppress
from time import monotonic
from typing import Any, TypeVar

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.conn import create_conn, get_ip_port_afi
from aiokafka.errors import KafkaConnectionError, KafkaError

from berth.kafka.security import security_options
from berth.model.errors import BadInputError, UnreachableError

T = TypeVar("T")

# Under the 1 MiB that a broker takes by default, with room for what compression can add.
BATCH_BYTES = 1_000_000
REQUEST_SECONDS = 15
START_SECONDS = 20
STOP_SECONDS = 2

BROKER_FAILURES = (KafkaError, TimeoutError, UnreachableError)

_ADDRESS = re.compile(r"([\w.-]+|\[[0-9a-fA-F:.]+\])(:(?P<port>[0-9]{1,5}))?")
_stopping: set[asyncio.Task[None]] = set()

# It reports each retry as an error, and at debug level prints whole requests, passwords included.
logging.getLogger("aiokafka").setLevel(logging.CRITICAL + 1)


class Brokers:
    def __init__(self, addresses: str) -> None:
        self._addresses = [address.strip() for address in addresses.split(",")]
        for address in self._addresses:
            # Not echoed: what is wrong with it may be a password in front of the host.
            if not (parts := _ADDRESS.fullmatch(address)) or int(parts["port"] or 0) > 65535:
                raise BadInputError("--brokers takes HOST:PORT, or several with commas between them")
        self._options = {"request_timeout_ms": REQUEST_SECONDS * 1000, **security_options()}

    def __str__(self) -> str:
        return ",".join(self._addresses)

    def consumer(self, **options: Any) -> AbstractAsyncContextManager[AIOKafkaConsumer]:
        options |= {"isolation_level": "read_committed", "enable_auto_commit": False}
        return self._started(AIOKafkaConsumer, options)

    def producer(self, **options: Any) -> AbstractAsyncContextManager[AIOKafkaProducer]:
        options |= {"acks": "all", "compression_type": "lz4", "max_batch_size": BATCH_BYTES}
        return self._started(AIOKafkaProducer, options)

    def admin(self) -> AbstractAsyncContextManager[AIOKafkaAdminClient]:
        return self._started(AIOKafkaAdminClient, {})

    async def administer(self, operation: Callable[[AIOKafkaAdminClient], Awaitable[T]]) -> T:
        """The admin client asks any one broker, once. That broker may be dead, and the cluster sound."""
        give_up_at = monotonic() + START_SECONDS
        while True:
            try:
                async with self.admin() as admin:
                    return await operation(admin)
            except KafkaError as error:
                if not error.retriable or monotonic() > give_up_at:
                    raise
            await asyncio.sleep(0.2)

    @contextmanager
    def runner(self) -> Iterator[asyncio.Runner]:
        """An event loop for a command, which ends in one clear error if the brokers fail it."""
        with asyncio.Runner() as runner:
            runner.get_loop().set_exception_handler(_ignore_discarded_clients)
            try:
                yield runner
            except (KafkaError, TimeoutError) as error:
                raise UnreachableError(f"Kafka at {self} failed: {describe(error)}") from error

    @asynccontextmanager
    async def _started(self, kind: Any, options: dict[str, Any]) -> AsyncIterator[Any]:
        client = kind(bootstrap_servers=self._addresses, **{"client_id": "berth", **self._options, **options})
        try:
            try:
                async with asyncio.timeout(START_SECONDS):
                    await client.start()
            except (KafkaConnectionError, TimeoutError) as error:
                cause = await self._cause_of(error)
                raise UnreachableError(f"cannot reach Kafka at {self}: {describe(cause)}") from error
            yield client
        finally:
            await _stop(client)

    async def _cause_of(self, error: Exception) -> Exception:
        """aiokafka says the same of a closed port, a bad certificate and a wrong password."""
        host, port, _ = get_ip_port_afi(self._addresses[0])
        try:
            async with asyncio.timeout(STOP_SECONDS):
                (await create_conn(host, port, **self._options)).close()
        except (KafkaConnectionError, ConnectionResetError):
            return UnreachableError(
                "it hung up. Check BERTH_KAFKA_PROTOCOL, and whether it wants a client certificate"
            )
        except (OSError, KafkaError) as cause:
            return cause
        return error


def describe(error: BaseException) -> str:
    if isinstance(error, TimeoutError):
        return "no answer in time"
    if isinstance(error, ConnectionRefusedError):
        return "connection refused"
    return str(error) or type(error).__name__


async def _stop(client: Any) -> None:
    """Stopping hangs while the broker is away. It is left to finish when the broker is back."""

    async def stop() -> None:
        with suppress(KafkaError):
            await (client.close() if isinstance(client, AIOKafkaAdminClient) else client.stop())

    task = asyncio.create_task(stop())
    _stopping.add(task)
    task.add_done_callback(_stopping.discard)
    await asyncio.wait([task], timeout=STOP_SECONDS)


def _ignore_discarded_clients(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """A failed client's background tasks all fail with it, and the failure has been reported once."""
    if not isinstance(context.get("exception"), KafkaError | OSError):
        loop.default_exception_handler(context)
