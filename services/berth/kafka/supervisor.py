"""Keeps a process's workers in the roles that their groups give them, through any failure."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import Literal

import structlog
from structlog.typing import FilteringBoundLogger

from berth.kafka.clients import BROKER_FAILURES, Brokers, describe
from berth.kafka.ownership import Ownership
from berth.kafka.worker import Worker
from berth.model.errors import BadInputError, BrokenJournalError

Role = Literal["lead", "stand by", "rest"]

DRAIN_SECONDS = 20
FIRST_RETRY_SECONDS = 0.1
LAST_RETRY_SECONDS = 2
NEW_FAILURE_SECONDS = 15
REPEAT_REPORT_SECONDS = 60


class Supervisor:
    def __init__(self, brokers: Brokers, workers: Sequence[Worker]) -> None:
        self._brokers = brokers
        self._workers = workers
        self._roles: dict[Worker, Role] = {}
        self._tasks: dict[Worker, list[asyncio.Task[None]]] = {worker: [] for worker in workers}
        self._warm_ups: dict[Worker, asyncio.Task[None]] = {}
        self._broken: set[str] = set()
        self._failure: Exception | None = None
        self._stop = asyncio.Event()
        journals = {worker.topics.journal for worker in workers}
        self._cluster_count = len(journals)
        self._ownerships = {
            service: Ownership(service, journals, partial(self._assign, service))
            for service in dict.fromkeys(worker.service for worker in workers)
        }

    async def run(self) -> None:
        """Until it is stopped, or every cluster needs an operator."""
        if self._cluster_count == 1:
            # Either role needs this fold, and the group may first wait out a killed predecessor's session.
            self._warm_ups = {worker: asyncio.create_task(_warm_up(worker)) for worker in self._workers}
        memberships = [asyncio.create_task(self._keep_membership(service)) for service in self._ownerships]
        await self._stop.wait()
        await self._drain()
        # Only now: leaving the group hands the clusters on at once.
        await _cancel(memberships)
        if self._failure:
            raise self._failure

    def stop(self) -> None:
        self._stop.set()

    def _assign(self, service: str, owned: set[str]) -> None:
        """A replica with nothing to do is the next to take over, so it alone pays for warm folds."""
        for worker in self._workers:
            role: Role = "lead" if worker.topics.journal in owned else "rest" if owned else "stand by"
            if worker.service == service and role != self._roles.get(worker) and not self._stop.is_set():
                self._roles[worker] = role
                earlier = [task for task in self._tasks[worker] if not task.done()]
                self._tasks[worker] = [*earlier, asyncio.create_task(self._play(worker, role, earlier))]

    async def _play(self, worker: Worker, role: Role, earlier: Sequence[asyncio.Task[None]]) -> None:
        await _cancel(earlier)
        if warm_up := self._warm_ups.get(worker):
            await asyncio.wait([warm_up])
        worker.ready, worker.leading, worker.lag = role == "rest", False, 0
        if role == "rest":
            worker.follower.reset()
            return
        confirm = partial(self._ownerships[worker.service].confirm, worker.topics.journal)
        retries = _Retries(worker.log)
        while not worker.draining:
            try:
                await (worker.lead(confirm) if role == "lead" else worker.stand_by())
            except Exception as error:
                worker.ready = worker.leading = False
                worker.meter.restarts.inc()
                if isinstance(error, BrokenJournalError | BadInputError):
                    self._give_up(worker, error)
                    return
                await retries.wait_after(error)

    def _give_up(self, worker: Worker, error: Exception) -> None:
        """Trying again would not mend it. The process ends when it has no sound cluster left."""
        worker.log.error("stopped", seq=worker.follower.cluster.seq, reason=str(error))
        self._broken.add(worker.topics.cluster)
        if len(self._broken) == self._cluster_count:
            self._failure = error
            self._stop.set()

    async def _keep_membership(self, service: str) -> None:
        retries = _Retries(structlog.get_logger().bind(service=service))
        while True:
            try:
                await self._ownerships[service].keep(self._brokers)
            except Exception as error:
                await retries.wait_after(error)

    async def _drain(self) -> None:
        for worker in self._workers:
            worker.draining = True
        if busy := [tasks[-1] for worker, tasks in self._tasks.items() if worker.leading]:
            await asyncio.wait(busy, timeout=DRAIN_SECONDS)
        await _cancel([task for tasks in self._tasks.values() for task in tasks])
        await _cancel(list(self._warm_ups.values()))


class _Retries:
    """Backs off, and reports a failure that lasts once a minute and not once a try."""

    def __init__(self, log: FilteringBoundLogger) -> None:
        self._log = log
        self._seconds = FIRST_RETRY_SECONDS
        self._failed_at = 0.0
        self._reported = ("", 0.0)

    async def wait_after(self, error: Exception) -> None:
        now, reason = monotonic(), describe(error)
        is_new = now - self._failed_at > NEW_FAILURE_SECONDS
        if is_new or reason != self._reported[0] or now - self._reported[1] > REPEAT_REPORT_SECONDS:
            self._reported = (reason, now)
            if isinstance(error, BROKER_FAILURES):
                self._log.warning("starting again", reason=reason)
            else:
                self._log.error("starting again", exc_info=error)
        self._seconds = FIRST_RETRY_SECONDS if is_new else min(2 * self._seconds, LAST_RETRY_SECONDS)
        self._failed_at = now
        await asyncio.sleep(self._seconds)


async def _warm_up(worker: Worker) -> None:
    """Whatever goes wrong here is met again, and reported, by the worker's first role."""
    with suppress(Exception):
        await worker.follower.catch_up()


async def _cancel(tasks: Sequence[asyncio.Task[None]]) -> None:
    """aiokafka swallows a cancellation here and there, so it is repeated until it has worked."""
    running = set(tasks)
    while running := {task for task in running if task.cancel()}:
        await asyncio.wait(running, timeout=5)
