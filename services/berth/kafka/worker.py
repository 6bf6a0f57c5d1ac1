"""One service of one cluster, in one process."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable

import structlog

from berth.kafka.clients import Brokers
from berth.kafka.follower import Follower
from berth.kafka.meter import Meter
from berth.kafka.topics import Topics

# Returns once the consumer group has said, just now, that the cluster is this replica's.
Confirm = Callable[[], Awaitable[None]]


class Worker(ABC):
    def __init__(self, service: str, brokers: Brokers, topics: Topics) -> None:
        self.service = service
        self.brokers = brokers
        self.topics = topics
        self.follower = Follower(brokers, topics)
        self.log = structlog.get_logger().bind(service=service, cluster=topics.cluster)
        self.meter = Meter(service, topics.cluster, self.log)
        self.ready = False
        self.leading = False
        self.draining = False
        self.lag = 0

    @abstractmethod
    async def lead(self, confirm: Confirm) -> None:
        """Do the service's work until `draining`. After a failure it may be called again."""

    async def stand_by(self) -> None:
        """Keep the fold warm, so that taking over needs no recovery."""
        async with self.follower.caught_up() as reader:
            self.log.info("standing by", seq=self.follower.cluster.seq)
            while True:
                await self.follower.fold_all(await reader.poll())
                self.ready, self.lag = reader.answering, reader.lag
