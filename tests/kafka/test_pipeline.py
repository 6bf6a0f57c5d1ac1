"""Events in, decisions out, with each service in a process of its own."""

import json
import threading
from collections import Counter
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from tests.support.broker import wait_for
from tests.support.live import CORE
from tests.support.objects import deleted, lease, make, node, pod

SAMPLES = Path(__file__).parents[1] / "data" / "samples"


def deployment(name, replicas, **spec):
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": pod(name, cpu="1", **spec)["spec"]}
    spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
    return make("Deployment", name, "apps/v1", spec=spec)


@contextmanager
def heartbeats(live, names):
    stop = threading.Event()

    def beat():
        while not stop.wait(0.5):
            live.send(*map(lease, list(names)))

    thread = threading.Thread(target=beat)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def test_the_shop_is_placed_once_and_stays_so_when_every_service_is_killed(live):
    live.berth("produce", SAMPLES / "kubectl-get-nodes.yaml")
    live.berth("produce", SAMPLES / "shop.yaml")
    live.berth("produce", SAMPLES / "shop.yaml")
    services = [live.run(name) for name in CORE]

    bindings = live.wait_to_read("bindings", 18)
    [pending] = {each["pod"] for each in live.wait_to_read("requeues", kind="Unschedulable")} - {
        each["pod"] for each in bindings
    }
    assert pending.endswith("/db-3")
    assert len({each["pod"] for each in bindings}) == 18

    for service in services:
        service.wait_to_log("leading")
    for service in services:
        service.kill()
    live.berth("produce", SAMPLES / "shop.yaml")
    for service in [live.run(name) for name in CORE]:
        service.wait_to_log("leading")
    live.send(pod("latecomer"))

    after = live.wait_to_read("bindings", 19)
    assert after[:18] == bindings
    assert [each["pod"] for each in after[18:]] == ["default/latecomer"]

    exported = [json.loads(line) for line in live.berth("export").stdout.splitlines()]
    assert exported == live.read("journal")[: len(exported)]
    assert [record["seq"] for record in exported] == list(range(1, len(exported) + 1))
    assert [record for record in exported if record["type"] == "Bound"] == after
    assert [key for key, _ in live.messages("bindings")] == [each["pod"] for each in after]
    assert Counter(each["service"] for each in exported if each["type"] == "Started") == dict.fromkeys(
        CORE, 2
    )


def test_a_silent_node_is_tainted_and_its_pods_are_evicted_and_bound_elsewhere(live):
    settings = live.settings(
        lifecycle={"nodeMonitorGracePeriodSeconds": 5},
        admission={"defaultUnreachableTolerationSeconds": 1},
    )
    for service in [live.run(name, "--config", settings) for name in CORE]:
        service.wait_to_log("leading")
    alive = ["a", "b", "c"]
    with heartbeats(live, alive):
        feed = live.start("produce", "--follow", live.file(*map(node, alive), deployment("web", 6)))
        first = live.wait_to_read("bindings", 6)
        wait_for(lambda: any("a" in tick.get("heard", ()) for tick in live.read("journal", "Tick")), "a tick")
        alive.remove("a")

        stranded = {each["pod"] for each in first if each["node"] == "a"}
        replacements = live.wait_to_read("bindings", 6 + len(stranded))[6:]

    assert len(stranded) == 2
    assert {each["pod"] for each in live.read("evictions", "Evicted")} == stranded
    assert {each["node"] for each in replacements} == {"b", "c"}
    assert {key for key, _ in live.messages("taints")} == {"a"}
    assert {(each["taint"]["key"], each["taint"]["effect"]) for each in live.read("taints", "Tainted")} == {
        ("node.kubernetes.io/unreachable", "NoSchedule"),
        ("node.kubernetes.io/unreachable", "NoExecute"),
    }
    assert feed.stop() == 0


def test_a_parked_pod_wakes_an_undone_binding_is_made_again_and_both_are_counted(live):
    service = live.run("all", http=True)
    wait_for(lambda: service.get("readyz") == (200, "ok\n"), "readiness")
    live.send(node("a", cpu="2"), pod("first", cpu="2", on="a"), pod("second", cpu="2"))
    live.wait_to_read("requeues", kind="Unschedulable")

    live.send(deleted(pod("first")))
    [bound] = live.wait_to_read("bindings")
    live.send({"type": "UNDO", "seq": bound["seq"], "reason": "the API server said no"})

    assert [each["type"] for each in live.wait_to_read("bindings", 3)] == ["Bound", "Undone", "Bound"]
    assert [each["type"] for each in live.read("requeues")] == ["Unschedulable", "Requeued"]
    logged = service.wait_to_log("Bound", 2)[0]
    assert (logged["cluster"], logged["seq"], logged["pod"]) == (live.cluster, bound["seq"], "default/second")

    metrics = service.get("metrics")[1].replace(f'cluster="{live.cluster}",', "").splitlines()
    assert {
        'berth_schedule_attempts_total{result="scheduled",service="scheduler"} 2.0',
        'berth_schedule_attempts_total{result="unschedulable",service="scheduler"} 1.0',
        'berth_decision_latency_seconds_count{service="scheduler"} 2.0',
        'berth_hints_total{plugin="NodeResourcesFit",service="hints"} 1.0',
        'berth_sweep_rescues_total{service="hints"} 0.0',
        'berth_refusals_total{service="scheduler"} 0.0',
        'berth_pending_pods{queue="parked",service="scheduler"} 0.0',
        'berth_leading{service="admission"} 1.0',
    } <= set(metrics)


def test_a_new_config_ends_every_epoch_and_the_services_start_again_in_place(live):
    admission, scheduler = live.run("admission"), live.run("scheduler")
    scheduler.wait_to_log("leading")
    assert admission.stop() == 0

    live.run("admission", "--config", live.settings(advisory=["Bound"]))
    scheduler.wait_to_log("leading", 2)
    live.send(node("a"), pod("web"))

    assert live.wait_to_read("bindings")[0]["advisory"]
    assert scheduler.logged("epoch ended")[0]["by"] == "Configured"


def test_produce_brackets_what_shares_a_time_and_keeps_the_inputs_timing(live):
    def at(second, obj):
        return {"type": "ADDED", "time": f"2026-01-01T00:00:{second:02}Z", "object": obj}

    live.berth("produce", live.file(at(0, node("a")), at(0, node("b")), at(20, pod("web"))), "--speed", "20")

    types = [each["type"] for each in live.read("events")]
    assert types == ["SYNC_STARTED", "MODIFIED", "MODIFIED", "SYNC_ENDED", "MODIFIED"]
    stamps = live.kcat("-C", "-e", "-q", "-t", live.topic("events"), "-f", "%T\n").split()
    assert int(stamps[-1]) - int(stamps[0]) > 500


def test_produce_scales_a_workload_that_admission_has_not_seen_yet(live):
    for replicas in (3, 5, 2):
        live.berth("produce", live.file(deployment("web", replicas)))

    pods = [each for each in live.read("events") if each.get("object", {}).get("kind") == "Pod"]
    made = {each["object"]["metadata"]["name"] for each in pods}
    gone = {each["object"]["metadata"]["name"] for each in pods if each["type"] == "DELETED"}
    assert (len(made), len(gone)) == (5, 3)


def test_a_stall_is_not_listening_and_a_steady_stream_is(live):
    admission = live.run("admission")
    admission.wait_to_log("leading")
    live.send(node("a"))

    def listening_since(seq):
        ticks = [tick for tick in live.read("journal", "Tick") if tick["seq"] > seq]
        return ticks[-1:] and ticks[-1].get("heard") and ticks[-1].get("listening", True) and ticks

    with heartbeats(live, ["a"]):
        before = wait_for(lambda: listening_since(0), "admission to listen")[-1]
        admission.pause()
        threading.Event().wait(4)
        admission.resume()
        resumed = live.read("journal")[-1]
        wait_for(lambda: listening_since(resumed["seq"]), "admission to listen again")

    ticks = [tick for tick in live.read("journal", "Tick") if tick["seq"] >= before["seq"]]
    times = [datetime.fromisoformat(tick["time"]) for tick in ticks]
    late = [
        tick for tick, was, now in zip(ticks[1:], times, times[1:], strict=False) if (now - was).seconds >= 4
    ]
    assert [tick.get("listening", True) for tick in late] == [False]
