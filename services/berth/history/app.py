"""The history service: a Faust app over one cluster's journal."""

import asyncio
import logging
from typing import Any, cast

import faust
import structlog
from faust.types import TP, StreamT

from berth.history.figures import Window
from berth.history.projection import Retention
from berth.history.recovery import Recovery
from berth.history.stories import Story
from berth.history.tables import StoredTable, create_changelogs
from berth.history.transport import MendedConsumer, MendedTransport
from berth.history.web import DEFAULT_PORT, serving
from berth.kafka.clients import BATCH_BYTES, BROKER_FAILURES, Brokers, describe
from berth.kafka.topics import Topics, create_missing
from berth.signals import exit_on_signal, exit_within, on_signal

COMMIT_SECONDS = 1
RETRY_SECONDS = 2
STOP_SECONDS = 10

# They print tables and tracebacks among berth's JSON lines. Whatever ends the app is reported by `run`.
for _library in ("faust", "mode", "berth.history"):
    logging.getLogger(_library).setLevel(logging.CRITICAL + 1)


def run_history(brokers: Brokers, topics: Topics, host: str, port: int | None) -> None:
    async def run() -> None:
        await History(brokers, topics).run(host, port or DEFAULT_PORT)

    with brokers.runner() as runner:
        runner.run(run())


class _App(faust.App):
    def _new_transport(self) -> MendedTransport:
        return MendedTransport(self.conf.broker, self)

    _new_producer_transport = _new_transport

    def _create_directories(self) -> None:
        """The tables are in memory, and the file system may be read-only."""


class History:
    """Of a cluster's replicas one gets the journal. The others stand by, and are not ready."""

    def __init__(self, brokers: Brokers, topics: Topics) -> None:
        self.name = topics.cluster
        self.loaded = False
        self._brokers = brokers
        self._topics = topics
        self._journal = TP(topics.journal, 0)
        self._log = structlog.get_logger().bind(service="history", cluster=topics.cluster)
        self._recovery = Recovery(brokers, topics, Retention())
        self.projection = self._recovery.projection
        self._following = False
        self._stop = asyncio.Event()
        self._failure: BaseException | None = None

        self._app = _App(
            topics.named("history"),
            broker=[f"kafka://{address}" for address in str(brokers).split(",")],
            broker_commit_interval=COMMIT_SECONDS,
            # Faust's settings would otherwise yield to variables with names as common as BROKER_URL.
            env_prefix="BERTH_FAUST",
            producer_compression_type="lz4",
            producer_max_batch_size=BATCH_BYTES,
            # What was not acknowledged is read again, so stopping need not wait for it.
            stream_wait_empty=False,
            table_standby_replicas=0,
            topic_allow_declare=False,
            topic_disable_leader=True,
            # It would listen on every interface, and publish the tables.
            web_enabled=False,
        )
        self._tables = (
            StoredTable(self._app, topics.named("stories"), self.projection.stories, Story),
            StoredTable(self._app, topics.named("figures"), self.projection.figures, Window),
        )
        journal = self._app.topic(topics.journal, value_serializer="raw", allow_empty=True)
        self._app.agent(journal, name="project")(self._project)
        self._app.on_rebalance_complete.connect(self._recover)
        self._consumer = cast("MendedConsumer", self._app.consumer)
        self._consumer.before_commit = self._save

    @property
    def ready(self) -> bool:
        return self._following and not self._stop.is_set() and self._consumer.is_answering(self._journal)

    @property
    def lag(self) -> int:
        return self._consumer.lag_of(self._journal) if self._following else 0

    async def run(self, host: str, port: int) -> None:
        """Until a signal, or a failure that needs an operator."""
        exit_on_signal()
        async with serving(self, host, port) as address:
            await create_missing(self._brokers, [self._topics])
            await create_changelogs(self._brokers, self._tables)
            on_signal(self._stop.set)
            self._log.info("serving", address=address)
            running = asyncio.create_task(self._run_app())
            await self._stop.wait()
            # While the broker is away Faust never finishes stopping, and it swallows cancellations.
            exit_within(STOP_SECONDS, int(self._failure is not None))
            await self._app.stop()
            running.cancel()
        if self._failure:
            raise self._failure

    async def _run_app(self) -> None:
        try:
            await self._app.start()
            await self._app.wait_until_stopped()
        except Exception as error:
            self._give_up(error)
        if self._app.crash_reason:
            self._give_up(self._app.crash_reason)

    def _give_up(self, error: BaseException) -> None:
        if not self._stop.is_set():
            self._log.error("stopped", seq=self.projection.timeline.head.seq, reason=describe(error))
            self._failure = error
            self._stop.set()

    async def _recover(self, *_: Any, **__: Any) -> None:
        """Faust calls this when it has recovered the tables, and starts the stream when this returns."""
        self._following = False
        if self._journal not in self._consumer.assignment():
            self.loaded = False
            self._log.info("standing by")
            return
        for table in self._tables:
            table.load()
        while not (self._following or self._stop.is_set()):
            try:
                await self._recovery.catch_up(await self._consumer.committed(self._journal))
                self.loaded = True
                await self._consumer.skip_to(self._journal, self._recovery.offset + 1)
                self._following = True
                self._log.info("following", seq=self.projection.timeline.head.seq)
            except BROKER_FAILURES as error:
                self._log.warning("starting again", reason=describe(error))
                await asyncio.sleep(RETRY_SECONDS)
            except Exception as error:
                self._give_up(error)

    async def _project(self, stream: StreamT[bytes]) -> None:
        """Faust would acknowledge a record that this fails on, and carry on with the next."""
        async for event in cast("faust.Stream[bytes]", stream).noack().events():
            if self._stop.is_set():
                continue
            try:
                self._recovery.take(event.message.offset, event.message.value)
            except Exception as error:
                self._give_up(error)
            else:
                await stream.ack(event)

    async def _save(self) -> None:
        for table in self._tables:
            await table.save()
