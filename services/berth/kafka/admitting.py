"""Runs admission: reads events and proposals, and commits their records and outputs together."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from time import monotonic
from uuid import uuid4

from berth.kafka import snapshots
from berth.kafka.clients import Brokers, describe
from berth.kafka.follower import RECORD_WEIGHT
from berth.kafka.inlet import Inlet, partitions_of
from berth.kafka.intake import Intake, Rejected, read_proposal
from berth.kafka.outbox import Outbox
from berth.kafka.pacing import paced
from berth.kafka.reader import POLL_SECONDS, Message, consuming
from berth.kafka.topics import Topics, require_retention
from berth.kafka.worker import Confirm, Worker
from berth.model.codec import encode
from berth.model.config import Config
from berth.model.errors import BadInputError
from berth.model.records import Outcome, Record
from berth.model.state import Change

TICK_SECONDS = 1
STALL = timedelta(seconds=3)
# A dead admission's open transaction holds back every reader for this long, if no successor starts.
TRANSACTION_TIMEOUT_MS = 10_000
# A transaction begun sooner than this after a commit is often refused, and aiokafka then sleeps 20 ms.
COMMIT_PAUSE_SECONDS = 0.005
MAX_REASON_LENGTH = 1000

Place = tuple[str, int, int]  # topic, partition and offset


class Admitter(Worker):
    def __init__(
        self, brokers: Brokers, topics: Topics, config: Config, inputs: Sequence[str], snapshot_bytes: int
    ) -> None:
        super().__init__("admission", brokers, topics)
        self.config = config
        self.inputs = list(dict.fromkeys([topics.events, *inputs, topics.proposals]))
        self.snapshot_bytes = snapshot_bytes
        # Messages that broke the fold. They are rejected unread when recovery comes to them again.
        self.poisons: dict[Place, str] = {}

    async def lead(self, confirm: Confirm) -> None:
        await require_retention(self.brokers, self.topics)
        partitions = await partitions_of(self.brokers, self.inputs)
        # The last producer to start wins, even a zombie's. Once ours has, the journal's end stays put.
        await confirm()
        fenced = self.brokers.producer(
            transactional_id=self.topics.named("admission"), transaction_timeout_ms=TRANSACTION_TIMEOUT_MS
        )
        async with fenced as producer, consuming(self.brokers) as consumer:
            await self.follower.catch_up()
            try:
                await _Term(self, Inlet(consumer, partitions), Outbox(producer)).run()
            finally:
                # The fold may be ahead of what was committed.
                self.follower.reset()


class _Term:
    """Admission for as long as one producer lasts."""

    def __init__(self, worker: Admitter, inlet: Inlet, outbox: Outbox) -> None:
        self._worker = worker
        self._topics = worker.topics
        self._follower = worker.follower
        self._cluster = worker.follower.cluster
        self._inlet = inlet
        self._outbox = outbox
        self._intake = Intake(self._cluster, self._publish)
        self._uncommitted: list[Record] = []
        self._committed_at = 0.0
        self._tick_due = monotonic() + TICK_SECONDS

    async def run(self) -> None:
        await self._start()
        while not self._worker.draining:
            await self._gather()
            if monotonic() >= self._tick_due:
                self._tick()
            await self._commit()
            if self._follower.weight >= self._worker.snapshot_bytes:
                await self._take_snapshot()
        await self._take_snapshot()

    async def _start(self) -> None:
        losses = await self._inlet.resume(self._cluster.offsets)
        self._intake.advance(datetime.now(UTC))
        self._intake.start(uuid4().hex, self._worker.config, live=True)
        for partition, offset, size in losses:
            place = (partition.topic, partition.partition, offset)
            self._reject(place, f"Kafka deleted {size} offsets before admission read them")
        await self._commit()
        self._worker.ready = self._worker.leading = True
        self._worker.log.info("leading", seq=self._cluster.epochs["admission"].seq)

    async def _gather(self) -> None:
        """A transaction costs the same whatever it holds, so the pause before it is spent on filling it."""
        await self._take(await self._inlet.poll(min(POLL_SECONDS, max(0.001, self._tick_due - monotonic()))))
        await asyncio.sleep(self._committed_at + COMMIT_PAUSE_SECONDS - monotonic())
        await self._take(await self._inlet.poll(0))
        self._worker.lag = self._inlet.lag

    async def _take(self, messages: list[Message]) -> None:
        self._intake.advance(datetime.now(UTC))
        async for message in paced(messages):
            place = (message.topic, message.partition, message.offset)
            if reason := self._worker.poisons.get(place):
                self._reject(place, reason)
                continue
            try:
                self._admit(message)
            except BadInputError as error:
                self._reject(place, str(error))
            except Exception as error:
                self._worker.poisons[place] = f"berth failed on it with {type(error).__name__}"
                raise
            for complaint in self._intake.take_complaints():
                self._reject(place, complaint)

    def _admit(self, message: Message) -> None:
        if not message.value:
            raise BadInputError("the message is empty")
        if message.topic == self._topics.proposals:
            proposal, size = read_proposal(message.value)
            self._outbox.make_room(self._topics.journal, size)
            self._intake.judge(proposal)
        else:
            self._intake.admit_message(message.value)

    def _reject(self, place: Place, reason: str) -> None:
        topic, partition, offset = place
        rejected = Rejected(self._intake.now, topic, partition, offset, reason[:MAX_REASON_LENGTH])
        self._intake.skip("rejected")
        self._outbox.add(self._topics.rejected, encode(rejected))
        self._worker.log.warning(
            "rejected", seq=self._cluster.seq, topic=topic, offset=offset, reason=rejected.reason
        )

    def _tick(self) -> None:
        """A late tick means that this process or its broker stood still, and nodes could not be heard."""
        self._tick_due = monotonic() + TICK_SECONDS
        on_time = self._intake.now - (self._cluster.ticked_at or self._intake.now) < STALL
        self._intake.tick(drained=self._inlet.has_kept_up() and on_time)

    def _publish(self, record: Record, changes: Sequence[Change]) -> None:
        value = encode(record)
        self._outbox.add(self._topics.journal, value)
        if isinstance(record, Outcome):
            topic, key = self._topics.output_of(record)
            self._outbox.add(topic, value, key)
        self._follower.weight += len(value) + RECORD_WEIGHT
        self._uncommitted.append(record)

    async def _commit(self) -> None:
        self._intake.checkpoint(self._inlet.moved_since(self._cluster.offsets))
        if not self._outbox:
            return
        self._follower.offset = (await self._outbox.commit())[self._topics.journal]
        self._committed_at = monotonic()
        self._worker.meter.committed(self._uncommitted)
        self._uncommitted.clear()

    async def _take_snapshot(self) -> None:
        """A snapshot only saves time, so admission carries on without one."""
        log = self._worker.log.bind(seq=self._cluster.seq)
        self._follower.weight = 0
        started = monotonic()
        try:
            await snapshots.store(self._worker.brokers, self._topics, self._cluster, self._follower.offset)
        except Exception as error:
            log.error("no snapshot taken", reason=describe(error))
        else:
            log.info("snapshot taken", seconds=round(monotonic() - started, 2))
