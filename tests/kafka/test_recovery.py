"""Snapshots and trimming, and a journal that has lost what it needs."""

import json

import pytest
from aiokafka.admin import NewTopic

from berth.kafka.clients import Brokers
from berth.kafka.follower import Follower
from berth.kafka.topics import Topics
from berth.kafka.trim import delete_before
from berth.model.cluster import Cluster
from berth.model.fold import fold
from berth.model.records import decode_record
from berth.model.snapshot import dump
from tests.support.objects import node, pod

END = -1


@pytest.fixture
def history(live):
    """Two runs that each bind a pod and end in a snapshot. Gives the snapshots' seqs."""
    return [place(live, name).logged("snapshot taken")[0]["seq"] for name in ("first", "second")]


def place(live, name):
    service = live.run("admission", "scheduler")
    service.wait_to_log("leading", 2)
    live.send(node(name, cpu="1"), pod(name, cpu="1"))
    [bound] = service.wait_to_log("Bound")
    assert (bound["pod"], bound["node"]) == (f"default/{name}", name)
    assert service.stop() == 0
    return service


async def recover(live):
    """The recovered state, and the seqs of the records that it took."""
    seqs = []

    class Counting(Follower):
        def fold(self, message):
            seqs.append(self.cluster.seq + 1)
            return super().fold(message)

    follower = Counting(Brokers(live.brokers), Topics(live.cluster))
    await follower.catch_up()
    return dump(follower.cluster), seqs


async def delete_records(live, topic):
    await delete_before(Brokers(live.brokers), live.topic(topic), END)


async def test_recovery_takes_the_newest_sound_snapshot_or_else_the_log_and_reaches_one_state(live, history):
    older, newest = history
    whole = Cluster()
    for _, value in live.messages("journal"):
        fold(whole, decode_record(value.encode()))
    assert await recover(live) == (dump(whole), [])

    # The topic again, as if the newest snapshot had been damaged and a stray message had followed it.
    lines = [f"{key} {value}".encode() for key, value in live.messages("snapshots")]
    await delete_records(live, "snapshots")
    live.send(*lines[:-1], lines[-1][:-9], b"stray message", to="snapshots", options=("-K", " "))
    assert await recover(live) == (dump(whole), list(range(older + 1, newest + 1)))

    await delete_records(live, "snapshots")
    assert await recover(live) == (dump(whole), list(range(1, newest + 1)))


async def test_a_trimmed_journal_starts_at_its_snapshot_and_is_loud_without_it(live, history):
    whole = live.berth("export").stdout
    assert "Nothing to trim" in live.berth("trim", "--keep", "1h").stdout
    assert "would start" in live.berth("trim", "--keep", "0", "--dry-run").stdout
    assert live.berth("export").stdout == whole

    assert f"now starts with the snapshot at seq {history[1]}" in live.berth("trim", "--keep", "0").stdout
    chunks = [value for _, value in live.messages("snapshots")]
    place(live, "third")

    exported = live.berth("export").stdout.splitlines()
    assert exported[: len(chunks)] == chunks
    seqs = [json.loads(line)["seq"] for line in exported[len(chunks) :]]
    assert seqs == list(range(history[1] + 1, seqs[-1] + 1))
    live.berth("verify")

    await delete_records(live, "snapshots")
    for command in (["export"], ["run", "admission"]):
        assert "no sound snapshot covers them" in live.berth(*command, exits=2).stderr


async def test_a_journal_that_was_made_anew_is_refused(live):
    place(live, "first")
    async with Brokers(live.brokers).admin() as admin:
        await admin.delete_topics([live.topic("journal")])

    assert "has lost record" in live.berth("run", "admission", exits=2).stderr


async def test_a_journal_that_kafka_would_expire_is_refused(live):
    async with Brokers(live.brokers).admin() as admin:
        await admin.create_topics([NewTopic(live.topic("journal"), 1, 1)])

    assert "would lose records: set retention.ms=-1" in live.berth("run", "admission", exits=2).stderr
