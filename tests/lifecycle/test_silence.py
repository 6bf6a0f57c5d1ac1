"""Heartbeats, and what counts as one."""

from datetime import timedelta

import pytest

from berth.model.node import NETWORK_UNAVAILABLE, UNREACHABLE
from berth.model.records import Evicted, Tainted
from tests.lifecycle.harness import DOWN, Live, Replayed, zoned
from tests.support.objects import deleted, lease, make, pod, taint
from tests.support.story import START, config_of


def stamp(second):
    return (START + timedelta(seconds=second)).isoformat()


def renewed(name, second):
    return lease(name) | {"spec": {"renewTime": stamp(second)}}


def posted(name, second):
    node = zoned(name)
    node["status"]["conditions"][0]["lastHeartbeatTime"] = stamp(second)
    return node


def test_a_silent_node_is_tainted_at_the_end_of_its_grace_and_cleared_by_a_heartbeat():
    story = Replayed().at(0, zoned("a0"), zoned("b0")).at(0.25, lease("a0")).at(100, zoned("a0"))
    assert story.cluster.nodes["a0"].ready == "Unknown"
    assert story.at(120, lease("a0")).lines() == [
        "50.25 a0 +unreachable:NoSchedule",
        "50.25 a0 +unreachable:NoExecute",
        "120 a0 -unreachable:NoSchedule",
        "120 a0 -unreachable:NoExecute",
    ]
    assert story.cluster.nodes["a0"].ready == "True"


def test_a_heartbeat_at_the_last_moment_is_in_time():
    assert Replayed().at(0, zoned("a0"), lease("a0")).at(50, lease("a0")).at(99).lines() == []


def test_a_node_is_watched_only_after_its_first_node_lease():
    elsewhere = make("Lease", "a0", "coordination.k8s.io/v1", namespace="kube-system")
    assert Replayed().at(0, posted("a0", 0), elsewhere).at(10, posted("a0", 10)).at(900).lines() == []


def test_a_lease_before_its_node_counts_from_the_nodes_arrival():
    story = Replayed().at(0, lease("a0")).at(100, zoned("a0")).at(200)
    assert story.lines() == ["150 a0 +unreachable:NoSchedule"]


def test_a_posted_status_is_a_heartbeat_but_an_edit_is_not():
    story = Replayed().at(0, posted("a0", 0), lease("a0")).at(40, posted("a0", 40)).at(80, posted("a0", 40))
    assert story.at(200).lines() == ["90 a0 +unreachable:NoSchedule"]


@pytest.mark.parametrize("again", [0, 10], ids=["older", "unrenewed"])
def test_a_lease_that_is_no_newer_is_no_heartbeat(again):
    story = Replayed().at(10, zoned("a0"), renewed("a0", 10)).at(40, renewed("a0", again)).at(100)
    assert story.lines() == ["60 a0 +unreachable:NoSchedule"]


def test_a_dead_nodes_lease_listed_again_after_a_restart_does_not_revive_it():
    live = Live(zoned("a0"), renewed("a0", 0)).run_to(70).restart_admission()
    live.send(renewed("a0", 0)).run_to(80).send(renewed("a0", 80)).run_to(81)
    assert live.lines() == ["50 a0 +unreachable:NoSchedule", "80 a0 -unreachable:NoSchedule"]


def test_a_node_that_has_posted_no_status_has_the_startup_grace():
    story = Replayed().at(0, make("Node", "a0"), zoned("b0"), lease("a0"), lease("b0")).at(100)
    assert story.lines("NoSchedule") == ["50 b0 +unreachable:NoSchedule", "60 a0 +unreachable:NoSchedule"]


def test_the_grace_periods_are_settings():
    story = Replayed(lifecycle={"nodeMonitorGracePeriodSeconds": 20, "nodeStartupGracePeriodSeconds": 5})
    story.at(0, make("Node", "a0"), zoned("b0"), lease("a0"), lease("b0")).at(100)
    assert story.lines("NoSchedule") == ["5 a0 +unreachable:NoSchedule", "20 b0 +unreachable:NoSchedule"]


@pytest.mark.parametrize(
    "setting",
    [
        {"nodeMonitorGracePeriodSeconds": 0},
        {"nodeStartupGracePeriodSeconds": 1e300},
        {"nodeEvictionRate": -1},
        {"secondaryNodeEvictionRate": float("nan")},
        {"largeClusterSizeThreshold": -1},
        {"unhealthyZoneThreshold": -0.1},
    ],
)
def test_a_setting_out_of_bounds_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        config_of(settings={"lifecycle": setting})


def test_silence_overrules_what_the_kubelet_last_said():
    conditions = {"MemoryPressure": "True", "NetworkUnavailable": "True"} | DOWN
    story = Replayed().at(0, zoned("a0", conditions=conditions), lease("a0")).at(60)
    assert [each.key for each in story.cluster.nodes["a0"].taints] == [NETWORK_UNAVAILABLE, UNREACHABLE]


def test_a_silent_node_is_unknown_even_if_it_came_with_the_taint():
    node = zoned("a0", conditions=DOWN, taints=[taint(UNREACHABLE)])
    story = Replayed().at(0, zoned("a0"), lease("a0")).at(50, node)
    assert story.cluster.nodes["a0"].ready == "Unknown"


def test_only_what_rests_on_silence_says_so():
    story = Replayed().at(0, zoned("a0"), zoned("b0", conditions=DOWN), zoned("c0"), lease("a0"))
    story.at(1, pod("a", on="a0"), pod("b", on="b0")).at(400)
    assert {(each.node, each.silence) for each in story.records(Tainted)} == {("a0", True), ("b0", False)}
    assert [(each.node, each.silence) for each in story.records(Evicted)] == [("b0", False), ("a0", True)]


def test_a_node_that_is_deleted_and_comes_back_is_watched_afresh():
    story = Replayed().at(0, zoned("a0"), lease("a0")).at(10, deleted(zoned("a0"))).at(20, zoned("a0"))
    assert story.at(200).lines() == []


def test_the_end_of_a_replay_is_not_silence_but_its_timers_run_on():
    story = Replayed().at(0, zoned("a0"), zoned("b0"), pod("a", on="a0"), pod("b", on="b0"), lease("a0"))
    story.beat(0, 60, "b0").run_out()
    assert story.lines("b0") == []
    assert story.lines("evict") == ["350 a0 evict a"]
    assert story.cluster.time == START + timedelta(seconds=350)
