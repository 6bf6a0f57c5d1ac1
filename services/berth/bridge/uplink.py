"""Sends events to a cluster's `events` topic, in the order in which they are handed over."""

import asyncio

from aiokafka import TopicPartition
from structlog.typing import FilteringBoundLogger

from berth.kafka.inlet import label_of
from berth.kafka.intake import MAX_RECORD_BYTES
from berth.kafka.outbox import Outbox
from berth.kafka.pacing import paced
from berth.kafka.worker import Confirm
from berth.model.codec import encode
from berth.model.events import Apply, Event, Offer, StartSync, as_watch_event


class Uplink:
    def __init__(self, outbox: Outbox, topic: str, confirm: Confirm, log: FilteringBoundLogger) -> None:
        self.label = label_of(TopicPartition(topic, 0))
        self._outbox, self._topic, self._confirm, self._log = outbox, topic, confirm, log
        self._turn = asyncio.Lock()

    async def send(self, events: list[Event]) -> int:
        """The offset of the last, once the broker has them all."""
        async with self._turn:
            # From a replica that has been replaced, an old listing would delete what came since.
            if any(isinstance(event, Offer | StartSync) for event in events[:2]):
                await self._confirm()
            async for event in paced(events):
                value = encode(as_watch_event(event))
                if isinstance(event, Apply) and len(value) > MAX_RECORD_BYTES:
                    self._log.warning("too large for Kafka", kind=event.object.kind, key=event.object.key)
                else:
                    self._outbox.add(self._topic, value)
            return (await self._outbox.send()).get(self._topic, -1)
