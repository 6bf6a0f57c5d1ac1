"""Lifecycle with kubelets that send heartbeats, in replay and with verdicts that take their time."""

from datetime import timedelta

from berth.admission import Admission
from berth.lifecycle import Lifecycle
from berth.model.cluster import Cluster
from berth.model.records import Evicted, Started, Tainted, Untainted
from tests.support.objects import lease, node
from tests.support.story import START, Story, config_of, events_of, seconds_of

PREFIX = "node.kubernetes.io/"
DOWN = {"Ready": "False"}


def zoned(name, **fields):
    """A node's zone is the letter that its name starts with."""
    return node(name, zone=name[0], **fields)


def names(letter, count):
    return [f"{letter}{number:02}" for number in range(count)]


def tolerating(key, seconds=None):
    return {"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": seconds}


def lines_of(journal, containing=""):
    """Lifecycle's decisions, such as `60 a0 +unreachable:NoExecute` and `360 a0 evict web`."""
    lines = []
    for record in journal:
        if isinstance(record, Evicted):
            what = f"evict {record.pod.removeprefix('default/')}"
        elif isinstance(record, Tainted | Untainted):
            what = ("+" if isinstance(record, Tainted) else "-") + record.taint.identity.removeprefix(PREFIX)
        else:
            continue
        lines.append(f"{seconds_of(record):g} {record.node} {what}")
    return [line for line in lines if containing in line]


class Replayed(Story):
    def __init__(self, **settings):
        super().__init__([Lifecycle], settings=settings)

    def beat(self, first, last, *alive):
        """These nodes renew their Leases every 10 s."""
        for second in range(first, last + 1, 10):
            self.at(second, *map(lease, alive))
        return self

    def lines(self, containing=""):
        return lines_of(self.journal, containing)


class Live:
    """Ticks every second, and judges each proposal `delay` seconds after it is made."""

    def __init__(self, *documents, delay=0, **settings):
        self.cluster, self.journal, self.proposals, self.in_flight = Cluster(), [], [], []
        self.second, self.delay, self.alive, self.service = 0, delay, [], None
        self.config = config_of(settings=settings)
        self.restart_admission()
        self.restart()
        self.send(*documents)

    def restart_admission(self):
        self.admission = Admission(self.cluster, self._publish)
        self.admission.advance(START + timedelta(seconds=self.second))
        self.admission.start("test", self.config)
        return self

    def restart(self):
        previous, self.service = self.cluster.epochs.get("lifecycle"), None
        self.admission.judge(Started("lifecycle", "test", "0", previous.seq if previous else 0))
        self.service = Lifecycle(self.cluster)
        return self

    def send(self, *documents):
        for event in events_of(*documents):
            self.admission.admit(event)
        return self

    def run_to(self, last, *, drained=True):
        """Plays each second before `last`. The nodes in `alive` renew their Leases every 10 s."""
        while self.second < last:
            if self.second % 10 == 0:
                self.send(*map(lease, self.alive))
            self.admission.tick(drained=drained)
            self.decide()
            self.skip_to(self.second + 1)
        return self

    def skip_to(self, second):
        self.second = second
        self.admission.advance(START + timedelta(seconds=second))
        return self

    def decide(self):
        while True:
            while proposal := self.service.propose():
                self.proposals.append(proposal)
                self.in_flight.append((self.second + self.delay, proposal))
            self.service.next_due()  # A shell asks, and asking must change nothing.
            if not self.in_flight or self.in_flight[0][0] > self.second:
                return self
            self.admission.judge(self.in_flight.pop(0)[1])

    def records(self, kind):
        return [record for record in self.journal if isinstance(record, kind)]

    def lines(self, containing=""):
        return lines_of(self.journal, containing)

    def _publish(self, record, changes):
        self.journal.append(record)
        if self.service:
            self.service.observe(record, changes)
