"""Conditions and cordons become taints. Includes the cases of Kubernetes' TestTaintNodeByCondition."""

import pytest

from berth.model.node import MEMORY_PRESSURE, NETWORK_UNAVAILABLE, NOT_READY, UNREACHABLE, Toleration
from tests.lifecycle.harness import DOWN, PREFIX, Replayed, lines_of, zoned
from tests.support.objects import make, node, pod, taint
from tests.support.story import Story

NO_DEFAULT_TOLERATIONS = {"defaultTolerations": False}


def test_a_burstable_pod_tolerates_memory_pressure():
    story = Replayed(admission=NO_DEFAULT_TOLERATIONS).at(0, pod("burstable", cpu="100m"))
    expected = Toleration(MEMORY_PRESSURE, "Exists", effect="NoSchedule")
    assert story.pod("burstable").pod.spec.tolerations == (expected,)


def test_a_best_effort_pod_does_not():
    story = Replayed(admission=NO_DEFAULT_TOLERATIONS).at(0, pod("best-effort"))
    assert story.pod("best-effort").pod.spec.tolerations == ()


def test_a_node_without_network_is_tainted():
    story = Replayed().at(0, node("n", conditions={"NetworkUnavailable": "True"} | DOWN))
    assert story.lines() == ["0 n +not-ready:NoSchedule", "0 n +network-unavailable:NoSchedule"]


@pytest.mark.parametrize(
    ("conditions", "keys"),
    [({}, [NETWORK_UNAVAILABLE]), (DOWN, [NETWORK_UNAVAILABLE, NOT_READY])],
    ids=["ready", "not ready"],
)
def test_only_a_pod_that_tolerates_the_conditions_is_bound(conditions, keys):
    """Upstream's case is older than the not-ready NoSchedule taint, which 1.34 also asks it to tolerate."""
    tolerations = [{"key": key, "operator": "Exists", "effect": "NoSchedule"} for key in keys]
    story = Story(settings={"admission": NO_DEFAULT_TOLERATIONS})
    story.at(0, node("n", conditions={"NetworkUnavailable": "True"} | conditions))
    story.at(1, pod("network-daemon", tolerations=tolerations), pod("web"))
    assert (story.node_of("network-daemon"), story.node_of("web")) == ("n", None)

    story.at(20, node("n")).run_out()
    assert "20 n -network-unavailable:NoSchedule" in lines_of(story.journal)
    assert story.node_of("web") == "n"


@pytest.mark.parametrize(
    ("fields", "key"),
    [
        ({"conditions": {"MemoryPressure": "True"}}, "memory-pressure"),
        ({"conditions": {"DiskPressure": "True"}}, "disk-pressure"),
        ({"conditions": {"PIDPressure": "True"}}, "pid-pressure"),
        ({"conditions": {"NetworkUnavailable": "True"}}, "network-unavailable"),
        ({"conditions": {"Ready": "False"}}, "not-ready"),
        ({"conditions": {"Ready": "Unknown"}}, "unreachable"),
        ({"unschedulable": True}, "unschedulable"),
    ],
)
def test_a_taint_comes_once_and_goes_with_its_cause(fields, key):
    story = Replayed().at(0, node("n", **fields)).at(1, node("n", **fields)).at(2, node("n"))
    assert story.lines() == [f"0 n +{key}:NoSchedule", f"2 n -{key}:NoSchedule"]
    assert story.cluster.nodes["n"].taints == ()


def test_a_stale_taint_that_came_with_the_node_is_removed_and_others_are_kept():
    stale = [taint(PREFIX + "disk-pressure"), taint(UNREACHABLE, "NoExecute")]
    others = [taint("gpu"), taint(PREFIX + "disk-pressure", "PreferNoSchedule")]
    story = Replayed().at(0, node("n", taints=stale + others), pod("web", on="n")).run_out()
    assert story.lines() == ["0 n -disk-pressure:NoSchedule", "0 n -unreachable:NoExecute"]


def test_a_taint_that_is_already_there_is_not_added():
    taints = [taint(NOT_READY), taint(NOT_READY, "NoExecute")]
    assert Replayed().at(0, zoned("a0", conditions=DOWN, taints=taints), zoned("b0")).lines() == []


def test_a_node_with_no_conditions_keeps_the_taints_it_was_written_with():
    written = make("Node", "n", spec={"taints": [taint(NOT_READY), taint(UNREACHABLE, "NoExecute")]})
    story = Replayed().at(0, written, pod("web", on="n")).run_out()
    assert story.lines() == ["300 n evict web"]


def test_a_node_with_no_conditions_counts_as_ready_and_can_be_cordoned():
    story = Replayed().at(0, make("Node", "bare", spec={"unschedulable": True}), node("n", conditions=DOWN))
    story.at(1, make("Node", "bare"))
    assert story.lines("bare") == ["0 bare +unschedulable:NoSchedule", "1 bare -unschedulable:NoSchedule"]
    assert story.lines("NoExecute") == ["0 n +not-ready:NoExecute"]
