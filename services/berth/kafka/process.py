"""A process of workers, from its start to the signal that ends it."""

from collections.abc import Sequence
from contextlib import AsyncExitStack

from berth.kafka.clients import Brokers
from berth.kafka.supervisor import DRAIN_SECONDS, Supervisor
from berth.kafka.topics import create_missing
from berth.kafka.worker import Worker
from berth.signals import exit_on_signal, exit_within, on_signal

# Under the 30 s that Kubernetes gives a pod by default.
EXIT_SECONDS = DRAIN_SECONDS + 5


async def run_workers(brokers: Brokers, workers: Sequence[Worker], host: str, port: int | None) -> None:
    exit_on_signal()
    supervisor = Supervisor(brokers, workers)

    def drain() -> None:
        supervisor.stop()
        exit_within(EXIT_SECONDS)

    async with AsyncExitStack() as stack:
        if port:
            from berth.kafka.health import serving  # aiohttp is slow to import.

            await stack.enter_async_context(serving(workers, host, port))
        await create_missing(brokers, list(dict.fromkeys(worker.topics for worker in workers)))
        on_signal(drain)
        await supervisor.run()
