"""Whatever arrives, it is accounted for and the stream goes on."""

import json
from collections import Counter

from aiokafka import TopicPartition
from aiokafka.admin import NewTopic, RecordsToDelete

from berth.kafka.clients import Brokers
from tests.support.broker import wait_for
from tests.support.objects import lease, make, node, pod

SECRET = "hunter2-in-the-environment"


def with_secret(obj):
    obj["spec"]["containers"][0]["env"] = [{"name": "PASSWORD", "value": SECRET}]
    obj["metadata"]["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": SECRET}
    return obj


def skipped(live):
    return sum((Counter(each.get("skipped", {})) for each in live.read("journal", "Checkpoint")), Counter())


def applied(live):
    return [each["object"]["metadata"]["name"] for each in live.read("journal", "Applied")]


def test_bad_messages_are_rejected_with_their_offsets_and_without_their_secrets(live):
    admission = live.run("admission")
    admission.wait_to_log("leading")
    limits = {"type": "Container", "default": {f"example.com/r{number}": "1" for number in range(200)}}
    swollen = pod("swollen", initContainers=[{"name": f"c{number}"} for number in range(200)])
    live.send(
        json.dumps(with_secret(pod("cut-short"))).encode()[:-5],
        with_secret(pod("bad", cpu="lots")),
        b"\xff\xfe\x00",
        b'{"kind": "List", "items": ' + b"[" * 50_000,
        make("Secret", "password", stringData={"password": SECRET}),
        with_secret(pod("good")),
        make("LimitRange", "wide", spec={"limits": [limits]}),
        swollen,
    )
    live.send(b"key:", options=("-K", ":", "-Z"))
    live.send(node("last"))
    wait_for(lambda: "last" in applied(live), "the last event")

    rejected = live.read("rejected")
    assert [each["offset"] for each in rejected] == [0, 1, 2, 3, 7, 8]
    assert {each["topic"] for each in rejected} == {live.topic("events")}
    assert "Pod bad" in rejected[1]["reason"]
    assert "the limit is 900,000" in rejected[4]["reason"]
    assert applied(live) == ["good", "wide", "last"]
    assert skipped(live) == {"rejected": 6, "Secret": 1}
    assert SECRET not in live.berth("export").stdout + json.dumps(rejected) + admission.output


def test_malformed_and_oversized_proposals_are_rejected(live):
    live.run("admission").wait_to_log("leading")
    started = {"type": "Started", "service": "scheduler", "instance": "by-hand", "version": "0"}
    untaint = {"type": "Untainted", "node": "a", "taint": {"key": "k", "effect": "NoSchedule"}}
    proposal = {"type": "Proposal", "service": "scheduler", "epoch": 1, "number": 1, "basis": 1}
    live.send(b"{", proposal, proposal | {"decisions": [untaint] * 5000}, started, to="proposals")

    live.wait_to_read("journal", 2, "Started")
    rejected = live.read("rejected")
    assert [(each["topic"], each["offset"]) for each in rejected] == [
        (live.topic("proposals"), offset) for offset in range(3)
    ]


def test_fifty_thousand_heartbeats_in_one_tick_get_through(live):
    live.run("admission").wait_to_log("leading")
    names = [f"ip-10-{number}.eu-central-1.compute.internal" for number in range(50_000)]
    for objects in ([make("Node", name) for name in names], map(lease, names)):
        message = live.file({"kind": "List", "items": list(objects)})
        live.kcat("-P", "-t", live.topic("events"), "-z", "gzip", "-X", "message.max.bytes=20000000", message)

    ticks = wait_for(lambda: [each for each in live.read("journal", "Tick") if "heard" in each], "a tick")
    assert [name for tick in ticks for name in tick["heard"]] == names
    assert len({tick["time"] for tick in ticks}) == 1


async def test_every_partition_of_another_input_is_read_and_expired_events_are_reported(live):
    extra = live.topic("extra")
    async with Brokers(live.brokers).admin() as admin:
        await admin.create_topics([NewTopic(extra, 2, 1)])
        admission = live.run("admission", "--input", extra)
        live.send(node("a"), to="extra", options=("-p", "0"))
        live.send(node("b"), to="extra", options=("-p", "1"))
        admission.wait_to_log("leading")
        live.wait_to_read("journal", 2, "Applied")
        assert admission.stop() == 0

        live.send(node("c"), node("d"), node("e"), to="extra", options=("-p", "1"))
        await admin.delete_records({TopicPartition(extra, 1): RecordsToDelete(3)})
    live.run("admission", "--input", extra)

    [loss] = live.wait_to_read("rejected")
    assert (loss["topic"], loss["partition"], loss["offset"]) == (extra, 1, 1)
    assert "deleted 2 offsets" in loss["reason"]
    live.wait_to_read("journal", 3, "Applied")
    assert sorted(applied(live)) == ["a", "b", "e"]
