"""Runs a deciding service: folds the journal, opens an epoch, and sends what the service proposes."""

import asyncio
from time import monotonic
from uuid import uuid4

from berth import __version__
from berth.kafka.clients import Brokers
from berth.kafka.outbox import Outbox
from berth.kafka.pacing import paced
from berth.kafka.reader import Message, Reader
from berth.kafka.topics import Topics
from berth.kafka.worker import Confirm, Worker
from berth.model.codec import encode
from berth.model.records import Started
from berth.model.service import Service

# Long enough to spread a send's cost over many proposals, short enough that verdicts are read promptly.
DECIDING_SECONDS = 0.06
# A `Started` that Kafka deleted while admission was away gets no answer.
ASK_AGAIN_SECONDS = 60


class Decider(Worker):
    def __init__(self, service_type: type[Service], brokers: Brokers, topics: Topics) -> None:
        super().__init__(service_type.name, brokers, topics)
        self._service_type = service_type
        self._instance = ""
        self._running: Service | None = None

    async def lead(self, confirm: Confirm) -> None:
        async with self.brokers.producer() as producer, self.follower.caught_up() as reader:
            outbox = Outbox(producer)
            try:
                while not self.draining:
                    self.ready = self.leading = False
                    await self._open_epoch(reader, outbox, confirm)
                    await self._decide(reader, outbox)
            finally:
                self._end_epoch()

    async def _open_epoch(self, reader: Reader, outbox: Outbox, confirm: Confirm) -> None:
        """Returns when the next epoch has begun, whoever's it is."""
        replaces = self._epoch()
        self._instance = uuid4().hex
        ask_at = 0.0
        while self._epoch() == replaces:
            if monotonic() >= ask_at:
                # The epoch was read before this, so a replica that stalls here names one that is past.
                await confirm()
                started = Started(self._service_type.name, self._instance, __version__, replaces)
                outbox.add(self.topics.proposals, encode(started))
                await outbox.send()
                ask_at = monotonic() + ASK_AGAIN_SECONDS
            await self._fold(await reader.poll())

    async def _decide(self, reader: Reader, outbox: Outbox) -> None:
        errands: set[asyncio.Task[None]] = set()
        polling: asyncio.Task[list[Message]] | None = None
        try:
            while service := self._running:
                self.leading, self.ready, self.lag = True, reader.answering, reader.lag
                has_more = (
                    await self._ponder(service, outbox) if service.ponders else self._propose(service, outbox)
                )
                errands.update(map(asyncio.create_task, service.take_errands()))
                if outbox:
                    await outbox.send()
                if self.draining and not errands:
                    return
                polling = polling or asyncio.create_task(reader.poll(0) if has_more else reader.poll())
                done, _ = await asyncio.wait({polling, *errands}, return_when=asyncio.FIRST_COMPLETED)
                for errand in errands & done:
                    errands.remove(errand)
                    errand.result()
                if polling.done():
                    messages, polling = polling.result(), None
                    await self._fold(messages)
        finally:
            for task in (*errands, *([polling] if polling else [])):
                task.cancel()

    def _propose(self, service: Service, outbox: Outbox) -> bool:
        """Whether it was cut short."""
        stop_at = monotonic() + DECIDING_SECONDS
        while proposal := service.propose():
            outbox.add(self.topics.proposals, encode(proposal))
            if monotonic() > stop_at:
                return True
        return False

    async def _ponder(self, service: Service, outbox: Outbox) -> bool:
        """In a thread, so that heartbeats and other workers go on. Nothing is folded meanwhile."""
        try:
            return await asyncio.to_thread(self._propose, service, outbox)
        except asyncio.CancelledError:
            # The thread cannot be stopped, so this fold is left to it.
            self.follower.reset()
            raise

    async def _fold(self, messages: list[Message]) -> None:
        async for message in paced(messages):
            record, changes = self.follower.fold(message)
            if self._running is None:
                if isinstance(record, Started) and record.instance == self._instance:
                    self._running = self._service_type(self.follower.cluster)
                    self.log.info("leading", seq=record.seq)
            elif self._running.deposed:
                self._end_epoch()
                self.log.info("epoch ended", seq=record.seq, by=type(record).__name__)
            else:
                self._running.observe(record, changes)
                self.meter.judged(record, self.follower.cluster)

    def _end_epoch(self) -> None:
        for errand in self._running.take_errands() if self._running else ():
            errand.close()
        self._instance, self._running = "", None

    def _epoch(self) -> int:
        epoch = self.follower.cluster.epochs.get(self._service_type.name)
        return epoch.seq if epoch else 0
