"""The shell on a real broker, around services and failures that are made for the test."""

import asyncio
import json
import random
import threading
from contextlib import asynccontextmanager

from berth.admission import Admission
from berth.kafka.admitting import Admitter
from berth.kafka.clients import Brokers
from berth.kafka.deciding import Decider
from berth.kafka.outbox import Outbox
from berth.kafka.supervisor import Supervisor
from berth.kafka.topics import Topics, create_missing
from berth.model.config import Config
from berth.model.node import Taint
from berth.model.records import Applied, Tainted
from berth.model.service import Service
from tests.support.objects import node


class Inspector(Service):
    """Taints each new node, once an errand has inspected it."""

    name = "lifecycle"
    taints_per_node = 1

    def __init__(self, cluster):
        super().__init__(cluster)
        self.errands = [self.inspect(name) for name, info in cluster.nodes.items() if not info.taints]
        self.inspected = []

    def observe(self, record, changes):
        if isinstance(record, Applied):
            self.errands.append(self.inspect(record.object.key))

    async def inspect(self, name):
        await asyncio.sleep(0.01)
        self.inspected.append(name)

    def take_errands(self):
        errands, self.errands = self.errands, []
        return errands

    def decide(self):
        if not self.inspected:
            return ()
        name = self.inspected.pop()
        return [Tainted(name, Taint(f"k{number}", "NoSchedule")) for number in range(self.taints_per_node)]


@asynccontextmanager
async def running(live, service=Inspector):
    brokers, topics = Brokers(live.brokers), Topics(live.cluster)
    await create_missing(brokers, [topics])
    workers = [Admitter(brokers, topics, Config(), (), 10**9), Decider(service, brokers, topics)]
    supervisor = Supervisor(brokers, workers)
    task = asyncio.create_task(supervisor.run())
    try:
        yield
    finally:
        supervisor.stop()
        await task


async def tainted(live, count):
    return sorted(each["node"] for each in await asyncio.to_thread(live.wait_to_read, "taints", count))


async def test_a_service_whose_errand_fails_starts_a_new_epoch_and_finishes_its_work(live):
    failures = [RuntimeError("once")]

    class Clumsy(Inspector):
        async def inspect(self, name):
            if failures:
                raise failures.pop()
            await super().inspect(name)

    async with running(live, Clumsy):
        live.send(node("a"))
        assert await tainted(live, 1) == ["a"]

    started = [each for each in live.read("journal", "Started") if each["service"] == "lifecycle"]
    assert [each.get("replaces", 0) for each in started] == [0, started[0]["seq"]]


async def test_stopping_waits_for_an_errand_and_sends_its_result(live):
    begun, may_end = asyncio.Event(), asyncio.Event()

    class Slow(Inspector):
        async def inspect(self, name):
            begun.set()
            await may_end.wait()
            await super().inspect(name)

    async with running(live, Slow):
        live.send(node("a"))
        await begun.wait()
        asyncio.get_running_loop().call_later(0.5, may_end.set)

    assert [each["decisions"][0]["node"] for each in live.read("proposals", "Proposal")] == ["a"]


async def test_a_service_that_ponders_holds_up_no_other(live):
    begun, may_end = threading.Event(), threading.Event()

    class Thinker(Inspector):
        @property
        def ponders(self):
            return bool(self.inspected)

        def decide(self):
            if self.inspected:
                begun.set()
                assert may_end.wait(30)
            return super().decide()

    async with running(live, Thinker):
        live.send(node("a"))
        await asyncio.to_thread(begun.wait)
        live.send(node("b"))
        await asyncio.to_thread(live.wait_to_read, "journal", 2, "Applied")
        may_end.set()
        assert await tainted(live, 2) == ["a", "b"]

    assert [each["service"] for each in live.read("journal", "Started")] == ["admission", "lifecycle"]


async def test_a_message_that_breaks_admission_is_rejected_and_its_neighbours_are_admitted_once(
    live, monkeypatch
):
    admit = Admission.admit

    def admit_and_break(self, event):
        admit(self, event)
        if event.object.key == "poison":
            raise KeyError("a secret")

    monkeypatch.setattr(Admission, "admit", admit_and_break)
    async with running(live):
        live.send(node("a"), node("poison"), node("b"))
        assert await tainted(live, 2) == ["a", "b"]

    assert [(each["offset"], each["reason"]) for each in live.read("rejected")] == [
        (1, "berth failed on it with KeyError")
    ]
    assert [each["object"]["metadata"]["name"] for each in live.read("journal", "Applied")] == ["a", "b"]


async def test_no_journal_record_is_committed_when_the_broker_refuses_its_output(live, monkeypatch):
    add, spoiled = Outbox.add, []

    def add_one_too_large(self, topic, value, key=None):
        if topic == live.topic("taints") and not spoiled:
            spoiled.append(value)
            value = random.Random(0).randbytes(2_000_000)
        add(self, topic, value, key)

    monkeypatch.setattr(Outbox, "add", add_one_too_large)
    async with running(live):
        live.send(node("a"))
        await tainted(live, 1)

    assert spoiled
    assert live.read("journal", "Tainted") == live.read("taints")
    assert len(live.read("taints")) == 1


async def test_a_proposals_records_are_never_split_between_batches(live, monkeypatch):
    batches, send = [], Outbox._send

    async def send_and_note(self, topic, builders):
        counts = [builder.record_count() for builder in builders]
        end = await send(self, topic, builders) + 1
        if topic == live.topic("journal"):
            batches.extend(end - sum(counts[number:]) for number in range(len(counts)))
        return end - 1

    class Thorough(Inspector):
        taints_per_node = 70

    monkeypatch.setattr(Outbox, "_send", send_and_note)
    monkeypatch.setattr("berth.kafka.outbox.BATCH_BYTES", 30_000)
    async with running(live, Thorough):
        live.send(*(node(f"n{number}") for number in range(20)))
        await tainted(live, 20 * 70)

    lines = live.kcat("-C", "-e", "-q", "-t", live.topic("journal"), "-f", "%o %s\n").splitlines()
    firsts = [
        json.loads(value)
        for offset, value in (line.split(" ", 1) for line in lines)
        if int(offset) in batches
    ]
    keys = [record["taint"]["key"] for record in firsts if record["type"] == "Tainted"]
    assert len(keys) > 5
    assert set(keys) == {"k0"}
