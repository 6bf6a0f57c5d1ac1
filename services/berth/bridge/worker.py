"""Runs the bridge: the cluster's changes go to `events`, and the journal's decisions to the cluster."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress

from berth.bridge.api import Api
from berth.bridge.carrier import Carrier
from berth.bridge.reading import Reader
from berth.bridge.shadow import Comparison, Shadow
from berth.bridge.stream import Stream
from berth.bridge.tasks import Crew
from berth.bridge.uplink import Uplink
from berth.kafka import reader
from berth.kafka.clients import Brokers
from berth.kafka.outbox import Outbox
from berth.kafka.pacing import paced
from berth.kafka.topics import Topics
from berth.kafka.worker import Confirm, Worker
from berth.model.config import Terms
from berth.model.errors import BadInputError
from berth.model.events import Event, Offer
from berth.model.records import Checkpoint, Configured, Record
from berth.model.state import Change

SOURCE = "berth/bridge"
# How long the first listing waits for the config, which says what annotations plugins read.
CONFIG_SECONDS = 5


class Bridge(Worker):
    """Each of `required` must name a profile. With `report` it is a shadow."""

    def __init__(
        self,
        brokers: Brokers,
        topics: Topics,
        api: Api,
        terms: Terms,
        required: Sequence[str],
        report: Callable[[Comparison], None] | None,
    ) -> None:
        super().__init__("bridge", brokers, topics)
        self.api, self.terms, self.required, self.report = api, terms, required, report

    async def lead(self, confirm: Confirm) -> None:
        producing = self.brokers.producer(enable_idempotence=True)
        async with producing as producer, self.follower.caught_up() as journal:
            uplink = Uplink(Outbox(producer), self.topics.events, confirm, self.log)
            await _Term(self, uplink).run(journal)


class _Term:
    """The bridge for as long as one producer lasts."""

    def __init__(self, bridge: Bridge, uplink: Uplink) -> None:
        self._bridge, self._uplink = bridge, uplink
        self._cluster = cluster = bridge.follower.cluster
        self._crew = Crew()
        self._carrier = Carrier(bridge.api, cluster, bridge.terms, self._send, self._crew, bridge.log)
        reading = Reader(bridge.api, SOURCE, lambda: cluster.config.settings.admission, bridge.log.warning)
        self._stream = Stream(reading, self._send, thorough=True)
        self._shadow: Shadow | None = None
        self._agreed = asyncio.Event()
        # Offsets in `events`: of the terms, and of the last gap's end while that is the stream's last word.
        self._offered_at = 0
        self._current_at: int | None = None

    async def run(self, journal: reader.Reader) -> None:
        offer = Offer(self._bridge.terms, source=SOURCE)
        self._offered_at = await self._uplink.send([self._stream.gap_opens, offer])
        self._bridge.leading = True
        self._bridge.log.info("leading", seq=self._cluster.seq)
        self._crew.start(self._follow(journal))
        self._crew.start(self._watch())
        await self._crew.work()

    async def _watch(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._agreed.wait(), CONFIG_SECONDS)
        if not self._agreed.is_set():
            self._bridge.log.warning("admission has not answered yet; nothing is carried out until it does")
        await self._stream.run()

    async def _send(self, events: list[Event]) -> None:
        if events[-1] is self._stream.gap_opens:
            self._current_at = None
            self._carrier.pause()
        offset = await self._uplink.send(events)
        if events[-1] is self._stream.gap_closes:
            self._current_at = offset
            self._resume_if_current()

    async def _follow(self, journal: reader.Reader) -> None:
        bridge = self._bridge
        while not bridge.draining:
            async for message in paced(await journal.poll()):
                self._observe(*bridge.follower.fold(message))
            bridge.ready, bridge.lag = journal.answering and not self._carrier.paused, journal.lag
        self._crew.dismiss()

    def _observe(self, record: Record, changes: Sequence[Change]) -> None:
        self._carrier.observe(record, changes)
        if self._shadow and self._bridge.report and (comparison := self._shadow.observe(record, changes)):
            self._bridge.report(comparison)
        if isinstance(record, Checkpoint):
            if not self._agreed.is_set() and self._is_admitted(self._offered_at):
                self._agree()
            self._resume_if_current()
        elif isinstance(record, Configured) and self._agreed.is_set():
            self._agree()

    def _agree(self) -> None:
        config = self._cluster.config
        if config.terms != self._bridge.terms:
            self._carrier.pause()
            raise RuntimeError("another producer has replaced the bridge's terms")
        served = [profile.scheduler_name for profile in config.scheduler.profiles]
        for name in self._bridge.required:
            if name not in served:
                raise BadInputError(
                    f"--scheduler-name: {name} matches no profile in admission's config, "
                    f"which has {', '.join(served)}"
                )
        self._shadow = Shadow(self._cluster) if self._bridge.report else None
        self._agreed.set()

    def _resume_if_current(self) -> None:
        if self._carrier.paused and self._current_at is not None and self._is_admitted(self._current_at):
            self._carrier.resume()
            self._bridge.log.info("in step with the cluster", seq=self._cluster.seq)

    def _is_admitted(self, offset: int) -> bool:
        return self._cluster.offsets.get(self._uplink.label, 0) > offset
