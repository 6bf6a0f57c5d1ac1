"""Sends input to a cluster's `events` topic, with what kubelets and controllers would make of it."""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from math import inf
from time import monotonic
from typing import Protocol
from uuid import uuid4

from aiokafka import TopicPartition

from berth.kafka.clients import Brokers
from berth.kafka.follower import Follower
from berth.kafka.inlet import label_of
from berth.kafka.intake import Intake, require_fit
from berth.kafka.outbox import Outbox
from berth.kafka.reader import POLL_SECONDS, Reader, reading
from berth.kafka.topics import Topics, create_missing
from berth.model.cluster import Cluster
from berth.model.codec import encode
from berth.model.errors import BadInputError
from berth.model.events import Apply, EndSync, Event, Instant, StartSync, as_watch_event
from berth.model.records import Record
from berth.model.state import Change
from berth.standins import StandIns

EVENTS_PER_SEND = 2000


class Feed:
    """`sent` counts the events that the broker has taken."""

    def __init__(self, brokers: Brokers, topics: Topics) -> None:
        self.sent = 0
        self._brokers = brokers
        self._topics = topics
        # Its own, so that one producer never ends another's sync.
        self._source = f"produce-{uuid4().hex[:8]}"
        self._unsent = 0
        self._outbox: Outbox

    async def play(self, instants: Iterable[Instant], speed: float, *, follow: bool) -> None:
        """With `follow`, until cancelled."""
        await create_missing(self._brokers, [self._topics])
        follower = Follower(self._brokers, self._topics)
        async with self._brokers.producer(enable_idempotence=True) as producer:
            self._outbox = Outbox(producer)
            if follow:
                async with follower.caught_up() as reader:
                    world = _LiveWorld(self, follower, reader)
                    await self._play(instants, speed, world)
                    await world.wait_until(inf)
            else:
                await follower.catch_up()
                await self._play(instants, speed, await self._mirror_of(follower.cluster))

    def add(self, events: Sequence[Event]) -> None:
        """All of them, or none if one is too large."""
        for value in [_message_of(event) for event in self.bracketed(events)]:
            self._outbox.add(self._topics.events, value)
        self._unsent += len(events)

    def bracketed(self, events: Sequence[Event]) -> Sequence[Event]:
        if len(events) < 2:
            return events
        return [StartSync(source=self._source), *events, EndSync(source=self._source)]

    async def send(self) -> None:
        await self._outbox.send()
        self.sent, self._unsent = self.sent + self._unsent, 0

    async def _play(self, instants: Iterable[Instant], speed: float, world: "_World") -> None:
        start: tuple[datetime, float] | None = None
        for time, events in instants:
            start = start or (time, monotonic())
            due = start[1] + (time - start[0]).total_seconds() / speed
            if due > monotonic() or self._unsent >= EVENTS_PER_SEND:
                await self.send()
                await world.wait_until(due)
            self.add([*events, *world.answer(events)])
        await self.send()

    async def _mirror_of(self, cluster: Cluster) -> "_Mirror":
        mirror = _Mirror(self, cluster)
        admitted = cluster.offsets.get(label_of(TopicPartition(self._topics.events, 0)), 0)
        async with reading(self._brokers, self._topics.events) as reader:
            async for messages in reader.between(max(admitted, await reader.beginning()), await reader.end()):
                for message in messages:
                    with suppress(BadInputError):
                        mirror.intake.admit_message(message.value or b"")
        return mirror


class _World(Protocol):
    def answer(self, events: Sequence[Event]) -> list[Event]: ...
    async def wait_until(self, due: float) -> None: ...


class _Mirror:
    """The cluster as it will be once admission has read all that was produced. It need not be running."""

    def __init__(self, feed: Feed, cluster: Cluster) -> None:
        self.intake = Intake(cluster, self._observe)
        self.intake.advance(datetime.now(UTC))
        self._feed = feed
        self._stand_ins: StandIns | None = None

    def answer(self, events: Sequence[Event]) -> list[Event]:
        self._stand_ins = self._stand_ins or StandIns(self.intake.cluster, follow=False)
        self.intake.advance(datetime.now(UTC))
        self._admit(events)
        answers: list[Event] = []
        while more := self._stand_ins.events():
            self._admit(more)
            answers += more
        return answers

    async def wait_until(self, due: float) -> None:
        await asyncio.sleep(due - monotonic())

    def _admit(self, events: Sequence[Event]) -> None:
        for event in self._feed.bracketed(events):
            self.intake.admit(event)
        if complaints := self.intake.take_complaints():
            raise BadInputError(complaints[0])

    def _observe(self, record: Record, changes: Sequence[Change]) -> None:
        if self._stand_ins:
            self._stand_ins.observe(record, changes)


class _LiveWorld:
    """The stand-ins read the journal, so they answer an event only once it has been admitted."""

    def __init__(self, feed: Feed, follower: Follower, reader: Reader) -> None:
        self._feed = feed
        self._follower = follower
        self._reader = reader
        self._stand_ins = StandIns(follower.cluster)

    def answer(self, events: Sequence[Event]) -> list[Event]:
        return []

    async def wait_until(self, due: float) -> None:
        while (seconds := due - monotonic()) > 0:
            for message in await self._reader.poll(min(seconds, POLL_SECONDS)):
                self._stand_ins.observe(*self._follower.fold(message))
            self._feed.add(self._stand_ins.events())
            await self._feed.send()


def _message_of(event: Event) -> bytes:
    value = encode(as_watch_event(event))
    subject = f"{event.object.kind} {event.object.key}" if isinstance(event, Apply) else "an event"
    require_fit(subject, len(value))
    return value
