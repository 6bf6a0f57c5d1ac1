"""Toleration timers, and the pods of deleted nodes."""

import pytest

from berth.model.node import NOT_READY, UNREACHABLE
from berth.model.records import Evicted
from tests.lifecycle.harness import DOWN, Live, Replayed, tolerating, zoned
from tests.support.objects import deleted, node, pod, taint

X = taint("x", "NoExecute")
UNKNOWN = {"Ready": "Unknown"}


def web(*tolerations, on="a0", **fields):
    return pod("web", on=on, tolerations=list(tolerations), **fields)


@pytest.mark.parametrize(
    ("tolerations", "expected"),
    [
        ([], ["10 a0 evict web"]),
        ([tolerating("x", 0)], ["10 a0 evict web"]),
        ([tolerating("x", -5)], ["10 a0 evict web"]),
        ([tolerating("x", 30)], ["40 a0 evict web"]),
        ([tolerating("x", 30), tolerating("x")], ["40 a0 evict web"]),
        ([tolerating("x"), tolerating("x", 30)], []),
        ([tolerating("x", 2**63 - 1)], []),
        ([{"key": "x", "value": "other"}], ["10 a0 evict web"]),
    ],
)
def test_the_first_matching_toleration_sets_the_timer(tolerations, expected):
    story = Replayed().at(0, zoned("a0"), web(*tolerations)).at(10, zoned("a0", taints=[X]))
    assert story.at(20, zoned("a0", taints=[X])).run_out().lines() == expected


def test_an_eviction_says_which_rule_caused_it():
    story = Replayed().at(0, zoned("a0", taints=[X]), web(tolerating("x", 5)), pod("db", on="a0"))
    story.at(10, zoned("b0"), pod("orphan", on="b0")).at(20, deleted(zoned("b0"))).run_out()
    assert [(each.reason, each.message) for each in story.records(Evicted)] == [
        ("DeletionByTaintManager", "it does not tolerate x:NoExecute"),
        ("DeletionByTaintManager", "it tolerates x:NoExecute for 5 s"),
        ("DeletionByPodGC", "its node no longer exists"),
    ]


def test_a_pod_that_comes_later_counts_from_its_arrival():
    story = Replayed().at(0, zoned("a0", taints=[X])).at(100, web(tolerating("x", 30))).run_out()
    assert story.lines() == ["130 a0 evict web"]


def test_a_changed_toleration_moves_the_deadline():
    story = Replayed().at(0, zoned("a0", taints=[X]), web(tolerating("x", 30)))
    assert story.at(10, web(tolerating("x", 90))).run_out().lines() == ["90 a0 evict web"]


@pytest.mark.parametrize(
    "change",
    [
        zoned("a0"),
        deleted(web()),
        web(tolerating("x", 30), on="b0"),
        web(tolerating("x", 30), status={"phase": "Succeeded"}),
        web(tolerating("x", 30), metadata={"deletionTimestamp": "2026-01-01T00:01:00Z"}),
    ],
    ids=["untainted", "deleted", "moved", "finished", "terminating"],
)
def test_a_timer_is_cancelled(change):
    story = Replayed().at(0, zoned("a0", taints=[X]), zoned("b0"), web(tolerating("x", 30))).at(10, change)
    assert story.replay.services[0].next_due() is None
    assert story.run_out().lines() == []


def test_a_taint_tolerated_forever_does_not_keep_another_taints_timer_running():
    story = Replayed().at(0, zoned("a0", taints=[X], conditions=DOWN), zoned("b0"), web(tolerating("x")))
    assert story.lines("NoExecute") == ["0 a0 +not-ready:NoExecute"]
    assert story.at(100, zoned("a0", taints=[X])).at(1000).lines("evict") == []


def test_a_restart_half_way_does_not_move_the_deadline():
    live = Live(zoned("a0", conditions=DOWN), zoned("b0"), web()).run_to(150).restart().run_to(400)
    assert live.lines("evict") == ["300 a0 evict web"]


def test_a_timer_runs_on_when_not_ready_and_unreachable_swap():
    story = Replayed().at(0, zoned("a0", conditions=DOWN), zoned("b0"), web())
    story.at(100, zoned("a0", conditions=UNKNOWN)).at(200, zoned("a0", conditions=DOWN))
    assert story.run_out().lines("evict") == ["300 a0 evict web"]


def test_it_also_does_when_the_clusters_own_controller_swaps_them():
    def tainted(key, conditions):
        return zoned("a0", conditions=conditions, taints=[taint(key), taint(key, "NoExecute")])

    story = Replayed().at(0, tainted(NOT_READY, DOWN), zoned("b0"), web())
    assert story.at(100, tainted(UNREACHABLE, UNKNOWN)).run_out().lines() == ["300 a0 evict web"]


def test_a_pod_that_tolerated_the_first_forever_counts_from_the_swap():
    story = Replayed().at(0, zoned("a0", conditions=DOWN), zoned("b0"), web(tolerating(NOT_READY)))
    assert story.at(1000, zoned("a0", conditions=UNKNOWN)).run_out().lines("evict") == ["1300 a0 evict web"]


def test_pods_of_a_deleted_node_go_after_a_quarantine_whatever_they_tolerate():
    live = Live(zoned("a0"), web({"operator": "Exists"})).run_to(10).send(deleted(zoned("a0")))
    assert live.run_to(30).restart().run_to(100).lines() == ["50 a0 evict web"]


def test_a_node_that_registers_again_in_time_keeps_its_pods():
    story = Replayed().at(0, zoned("a0"), web()).at(10, deleted(zoned("a0"))).at(40, zoned("a0"))
    assert story.run_out().lines() == []


def test_pods_of_a_node_that_was_never_seen_are_left_alone():
    assert Live(zoned("b0"), web()).run_to(10).restart().run_to(200).lines() == []


def test_deleted_nodes_are_forgotten_once_their_pods_have_gone():
    story = Replayed()
    for second in range(0, 300, 3):
        name = f"n{second}"
        story.at(second, node(name), web(on=name)).at(second + 1, deleted(node(name)))
        story.at(second + 2, deleted(web()))
    assert len(story.cluster.orphaned_at) <= 3
