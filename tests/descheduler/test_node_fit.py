"""With `nodeFit`, a pod is evicted only if the place where its replacement would land mends the violation."""

import pytest

from berth.model.records import Evicted
from berth.standins import StandIns
from tests.descheduler.builders import budget, evicted, policy, prefers, profile, replica, replicas, requires
from tests.support.objects import PREFERRED, REQUIRED, ZONE, apart, node, spread, taint
from tests.support.story import Story, seconds_of

AFFINITY = "RemovePodsViolatingNodeAffinity"
TAINTS = "RemovePodsViolatingNodeTaints"
SPREAD = "RemovePodsViolatingTopologySpreadConstraint"
BOTH_TYPES = {"nodeAffinityType": [REQUIRED, PREFERRED]}
SSD = {"disk": "ssd"}
A, B, C = (node(name, zone=name, cpu="16") for name in "abc")
TAINTED = node("a", cpu="16", taints=[taint("repair")])
MOST_ALLOCATED = {"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": "MostAllocated"}}}


def fitting(strategy, args=None, **evictor):
    return policy(strategy, args, {"nodeFit": True} | evictor)


def an_hour_of(written, *objects, **config):
    return Story(world=StandIns, descheduler=written, **config).at(0, *objects).at(3600)


def outcome(story):
    """How many pods were evicted, and each pod's node in the end."""
    return len(story.records(Evicted)), "".join(
        sorted(pod.node or "?" for pod in story.cluster.pods.values())
    )


@pytest.mark.parametrize("kind", ["ReplicaSet", "StatefulSet"])
@pytest.mark.parametrize("affinity", [requires(**SSD), prefers(**SSD)], ids=["required", "preferred"])
def test_ten_misplaced_pods_and_room_for_one_give_one_eviction(affinity, kind):
    web = replicas("web", "a" * 10, cpu="1", affinity=affinity, kind=kind)
    story = an_hour_of(fitting(AFFINITY, BOTH_TYPES), A, node("b", cpu="1500m", labels=SSD), *web)
    assert outcome(story) == (1, "aaaaaaaaab")


def test_a_pod_whose_preferred_nodes_are_full_is_never_evicted():
    pods = [replica("web", "a", cpu="1", affinity=prefers(**SSD)), replica("db", "b", cpu="4")]
    story = an_hour_of(fitting(AFFINITY, BOTH_TYPES), A, node("b", labels=SSD), C, *pods)
    assert outcome(story) == (0, "ab")


def test_a_pod_stays_if_the_scheduler_would_not_follow_its_preference():
    liked = node("b", labels=SSD, taints=[taint("spot", "PreferNoSchedule")])
    assert (
        evicted(fitting(AFFINITY, BOTH_TYPES), A, liked, replica("web", "a", affinity=prefers(**SSD))) == []
    )


def test_the_real_filters_decide():
    """Only the other pod's anti-affinity keeps it out, which the descheduler's own check misses."""
    objects = [TAINTED, B, replica("web", "a"), replica("db", "b", affinity=apart(ZONE, app="web"))]
    assert (evicted(policy(TAINTS), *objects), evicted(fitting(TAINTS), *objects)) == (["web"], [])


def test_a_move_to_another_node_with_the_same_fault_is_no_cure():
    spot = [taint("spot", "PreferNoSchedule")]
    objects = [node("a", taints=spot), node("b", taints=spot), *replicas("web", "aa")]
    assert evicted(fitting(TAINTS, {"includePreferNoSchedule": True}), *objects) == []


@pytest.mark.parametrize(("wants", "seconds"), [(prefers, [0, 300]), (requires, [0, 0])])
def test_room_that_an_evicted_pod_still_holds_counts_only_for_a_pod_that_would_wait(wants, seconds):
    pods = [
        replica("db", "a", cpu="4", affinity=requires(**{ZONE: "c"})),
        replica("web", "b", cpu="4", affinity=wants(**SSD)),
    ]
    story = an_hour_of(fitting(AFFINITY, BOTH_TYPES), node("a", labels=SSD), B, C, *pods)
    assert [seconds_of(record) for record in story.records(Evicted)] == seconds
    assert outcome(story) == (2, "ac")


def test_evictions_planned_without_node_fit_take_room_too():
    only_db = {"labelSelector": {"matchLabels": {"app": "db"}}}
    profiles = [profile({TAINTS: only_db}), profile({TAINTS: {}}, nodeFit=True)]
    pods = [replica("db", "a", cpu="3"), replica("web", "a", cpu="3")]
    assert evicted({"profiles": profiles}, TAINTED, node("b"), *pods) == ["db"]


@pytest.mark.parametrize(("selector", "expected"), [(f"{ZONE}=b", ["web"]), (f"{ZONE}=c", [])])
def test_the_evictors_node_selector_limits_where_a_replacement_may_land(selector, expected):
    assert evicted(fitting(TAINTS, nodeSelector=selector), TAINTED, B, replica("web", "a")) == expected


@pytest.mark.parametrize(("cordoned", "expected"), [(False, ["web"]), (True, [])])
def test_an_old_pod_needs_only_some_place_for_its_replacement(cordoned, expected):
    web = replica("web", "a", cpu="4", metadata={"creationTimestamp": "2025-01-01T00:00:00Z"})
    written = fitting("PodLifeTime", {"maxPodLifeTimeSeconds": 60})
    assert evicted(written, node("a", unschedulable=cordoned), web) == expected


def test_a_failed_pod_needs_no_place():
    written = fitting("RemoveFailedPods", {"minPodLifetimeSeconds": 0})
    assert evicted(written, TAINTED, replica("job", "a", status={"phase": "Failed"})) == ["job"]


def test_anti_affinity_moves_as_many_as_there_are_free_domains():
    web = replicas("web", "aaaaa", affinity=apart(ZONE, app="web"))
    assert outcome(an_hour_of(fitting("RemovePodsViolatingInterPodAntiAffinity"), A, B, C, *web)) == (
        2,
        "aaabc",
    )


@pytest.mark.parametrize(("nodes", "expected"), [("a" * 10, 6), ("aaaaaabbbbbb", 4)])
def test_spread_moves_the_fewest_pods(nodes, expected):
    web = replicas("web", nodes, topologySpreadConstraints=[spread(app="web")])
    evictions, places = outcome(an_hour_of(fitting(SPREAD), A, B, C, *web))
    assert evictions == expected
    assert max(map(places.count, "abc")) - min(map(places.count, "abc")) <= 1


def test_spread_stops_when_the_emptier_zone_is_full():
    web = replicas(
        "web", "a" * 8, cpu="1", topologySpreadConstraints=[spread(when="ScheduleAnyway", app="web")]
    )
    story = an_hour_of(
        fitting(SPREAD, {"constraints": ["ScheduleAnyway"]}), A, node("b", zone="b", cpu="1"), *web
    )
    assert outcome(story) == (1, "aaaaaaab")


def test_duplicates_move_only_where_there_is_room():
    story = an_hour_of(
        fitting("RemoveDuplicates"), A, node("b", cpu="0"), C, *replicas("web", "aaa", cpu="1")
    )
    assert outcome(story) == (1, "aac")


def test_low_utilization_does_not_overfill_the_destination():
    written = fitting("LowNodeUtilization", {"thresholds": {"cpu": 20}, "targetThresholds": {"cpu": 40}})
    story = an_hour_of(written, node("a"), node("b"), *replicas("web", "aaaa", cpu="1"))
    assert outcome(story) == (1, "aaab")


@pytest.mark.parametrize(("plugins", "expected"), [([], (0, "ab")), ([MOST_ALLOCATED], (1, "bb"))])
def test_high_utilization_needs_a_scheduler_that_packs(plugins, expected):
    written = fitting("HighNodeUtilization", {"thresholds": {"cpu": 20}})
    pods = [replica("web", "a", cpu="1"), replica("db", "b", cpu="8", memory="8Gi")]
    story = an_hour_of(written, A, B, *pods, scheduler={"profiles": [{"pluginConfig": plugins}]})
    assert outcome(story) == expected


def test_a_budget_paces_the_moves_as_replacements_turn_ready():
    story = an_hour_of(fitting(TAINTS), TAINTED, B, budget("web", minAvailable=2), *replicas("web", "aaa"))
    assert [seconds_of(record) for record in story.records(Evicted)] == [0, 300, 600]
    assert outcome(story) == (3, "bbb")
