"""The real services, in shells that move only when told to. A crash is simply a process forgotten."""

from collections import deque

from berth import __version__
from berth.admission import Admission
from berth.model.codec import encode
from berth.model.decoding import decode_events
from berth.model.fold import fold
from berth.model.records import Started, decode_proposal

EVERYTHING = 10_000


class Admitter:
    def __init__(self, log, instance, config, now):
        self._log, log.writer = log, self
        self.cluster = log.restore()
        self.restored = bool(self.cluster.seq)
        for record in log.journal[self.cluster.seq :]:
            fold(self.cluster, record)
        self.batch = []
        self._offsets = dict.fromkeys(log.inputs, 0) | self.cluster.offsets
        self._admission = Admission(self.cluster, lambda record, _: self.batch.append(record))
        self._admission.advance(now)
        self._admission.start(instance, config, live=True)

    def read(self, topic, now, count=EVERYTHING):
        self._admission.advance(now)
        for message in self._log.inputs[topic][self._offsets[topic] :][:count]:
            self._offsets[topic] += 1
            if topic == "proposals":
                self._admission.judge(decode_proposal(message))
            else:
                for event in decode_events(message):
                    self._admission.admit(event)

    def tick(self, now, *, on_time=True):
        self._admission.advance(now)
        self._admission.tick(drained=on_time and self._offsets["events"] == len(self._log.inputs["events"]))

    def commit(self):
        """False if a successor has fenced it."""
        moved = {topic: at for topic, at in self._offsets.items() if at != self.cluster.offsets.get(topic, 0)}
        self._admission.checkpoint(moved)
        batch, self.batch = self.batch, []
        return self._log.commit(self, batch)


class Replica:
    """One that is no longer `assigned` is a zombie: it decides on until it reads that it is deposed."""

    def __init__(self, log, kind, name):
        self._log, self.kind, self._name = log, kind, name
        self.cluster = log.restore()
        self.restored = bool(self.cluster.seq)
        self.assigned = True
        self.service = None
        self.outbox, self._errands = deque(), []
        # A producer learns that a message was lost, sooner or later, and its process then starts again.
        self.lost_a_message = False
        self._instance, self._replaces = None, None
        self.read()

    def read(self, count=EVERYTHING):
        for record in self._log.journal[self.cluster.seq :][:count]:
            changes = fold(self.cluster, record)
            if self.service is None:
                if isinstance(record, Started) and record.instance == self._instance:
                    self.service = self.kind(self.cluster)
            elif self.service.deposed:
                self.stop()
            else:
                self.service.observe(record, changes)
        self._ask_for_an_epoch()

    def decide(self, count=EVERYTHING):
        for _ in range(count if self.service else 0):
            if (proposal := self.service.propose()) is None:
                break
            self.outbox.append(encode(proposal))

    def run_errands(self):
        """Each goes as far as its next `await`."""
        errands, self._errands = [*self._errands, *(self.service.take_errands() if self.service else ())], []
        for errand in errands:
            try:
                errand.send(None)
            except StopIteration:
                continue
            self._errands.append(errand)

    def send(self, count=EVERYTHING):
        for _ in range(min(count, len(self.outbox))):
            self._log.inputs["proposals"].append(self.outbox.popleft())

    def stop(self):
        for errand in self._errands:
            errand.close()
        self.service, self._errands, self.lost_a_message = None, [], False

    def _ask_for_an_epoch(self):
        epoch = self.cluster.epochs.get(self.kind.name)
        current = epoch.seq if epoch else 0
        if self.assigned and self.service is None and current != self._replaces:
            self._instance, self._replaces = f"{self._name}@{current}", current
            self.outbox.append(encode(Started(self.kind.name, self._instance, __version__, current)))
