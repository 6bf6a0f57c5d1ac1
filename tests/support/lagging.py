"""Runs services that each lag behind the journal, and whose proposals arrive late."""

from collections import deque
from datetime import timedelta

from berth import __version__
from berth.admission import Admission
from berth.model.cluster import Cluster
from berth.model.fold import fold
from berth.model.records import Started
from tests.support.story import START, config_of, events_of


class Lagging:
    def __init__(self, services, sweep_seconds=0, **config):
        self.journal = []
        self.cluster = Cluster()
        self.admission = Admission(self.cluster, lambda record, _: self.journal.append(record))
        self.admission.advance(START)
        self.admission.start("test", config_of(settings={"sweepSeconds": sweep_seconds}, **config))
        self.services, self.in_flight = {}, {}
        for kind in services:
            self.admission.judge(Started(kind.name, "test", __version__))
            own = Cluster()
            for record in self.journal:
                fold(own, record)
            self.services[kind.name], self.in_flight[kind.name] = kind(own), deque()

    def admit(self, *documents):
        for event in events_of(*documents):
            self.admission.admit(event)

    def wait(self, seconds):
        self.admission.advance(self.admission.now + timedelta(seconds=seconds))
        self.admission.tick()

    def read(self, name, count=None):
        service = self.services[name]
        for record in self.journal[service.cluster.seq :][:count]:
            service.observe(record, fold(service.cluster, record))

    def propose(self, name, count=10_000):
        for _ in range(count):
            if (proposal := self.services[name].propose()) is None:
                break
            self.in_flight[name].append(proposal)

    def deliver(self, name, count=10_000):
        for _ in range(min(count, len(self.in_flight[name]))):
            self.admission.judge(self.in_flight[name].popleft())

    def settle(self):
        """Until a whole backoff passes with nothing decided."""
        for _ in range(200):
            self.wait(10)
            before = len(self.journal)
            for name in self.services:
                self.read(name)
                self.propose(name)
                self.deliver(name)
            if len(self.journal) == before:
                return
        raise AssertionError("the services never come to rest")

    def records(self, kind):
        return [record for record in self.journal if isinstance(record, kind)]
