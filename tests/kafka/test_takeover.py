"""Replicas, and several clusters in a process."""

from tests.support.broker import wait_for
from tests.support.live import Live
from tests.support.objects import node, pod


def bound(live, count):
    return [each["pod"].removeprefix("default/") for each in live.wait_to_read("bindings", count)]


def test_a_standby_takes_over_from_a_paused_replica_which_then_changes_nothing(live):
    first = live.run("admission", "scheduler")
    first.wait_to_log("leading", 2)
    second = live.run("admission", "scheduler", http=True)
    second.wait_to_log("standing by", 2)
    wait_for(lambda: second.get("readyz")[0] == 200, "the standby to be ready")
    live.send(node("a"), pod("before"))
    assert bound(live, 1) == ["before"]

    first.pause()
    live.send(pod("meanwhile"))
    assert bound(live, 2) == ["before", "meanwhile"]
    epochs = live.read("journal", "Started")

    first.resume()
    first.wait_to_log("standing by", 2)
    live.send(pod("after"))
    assert bound(live, 3) == ["before", "meanwhile", "after"]
    assert live.read("journal", "Started") == epochs

    assert second.stop() == 0
    live.send(pod("handed-back"))
    assert bound(live, 4)[3:] == ["handed-back"]
    assert "Traceback" not in first.output + second.output


def test_replicas_divide_clusters_and_a_broken_one_stops_no_other(live, tmp_path):
    with Live(live.brokers, tmp_path) as other, Live(live.brokers, tmp_path) as broken:
        broken.berth("produce", broken.file(node("a")))
        broken.send(b"not a record", to="journal")
        clusters = f"{live.cluster},{other.cluster}"
        first = live.run("admission", "scheduler", "--cluster", f"{clusters},{broken.cluster}", http=True)
        for each in (live, other):
            each.berth("produce", each.file(node("a"), pod("first")))
            assert bound(each, 1) == ["first"]

        assert {entry["cluster"] for entry in first.wait_to_log("stopped", 2)} == {broken.cluster}
        assert first.get("healthz") == (200, "ok\n")
        status, text = first.get("readyz")
        assert (status, broken.cluster in text, live.cluster in text) == (503, True, False)

        second = live.run("scheduler", "--cluster", clusters)
        [taken] = second.wait_to_log("leading")
        for each in (live, other):
            each.send(pod("second"))
            assert bound(each, 2) == ["first", "second"]
        assert [entry["cluster"] for entry in second.wait_to_log("Bound")] == [taken["cluster"]]
        first.wait_to_log("Bound", 3)


def test_one_clusters_backlog_keeps_no_other_waiting(live, tmp_path):
    backlog = 30_000
    with Live(live.brokers, tmp_path) as flooded:
        flooded.berth("produce", flooded.file(node("a", cpu="1000", room={"pods": str(backlog)})))
        flooded.send(*(pod(f"p{number}", cpu="1m") for number in range(backlog)))
        live.berth("produce", live.file(node("a"), pod("web")))

        process = live.run("admission", "scheduler", "--cluster", f"{flooded.cluster},{live.cluster}")
        wait_for(lambda: '"default/web"' in process.output, "the other cluster's pod to be bound")
        process.stop()

    clusters = [entry["cluster"] for entry in process.logged("Bound")]
    assert clusters.index(live.cluster) < backlog / 2
