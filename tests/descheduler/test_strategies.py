"""The arguments and orders that the recorded stories do not reach."""

import pytest

from berth.descheduler.evictor import PREFER_NO_EVICTION
from tests.descheduler.builders import evicted, policy, prefers, profile, replica, replicas, requires
from tests.support.objects import HOST, PREFERRED, REQUIRED, ZONE, apart, make, node, spread, taint

SPREAD = "RemovePodsViolatingTopologySpreadConstraint"
AFFINITY = "RemovePodsViolatingNodeAffinity"
A, B, C = (node(name, zone=name) for name in "abc")
LOW = {"thresholds": {"cpu": 20}, "targetThresholds": {"cpu": 50}}


def born(time):
    return {"creationTimestamp": f"2025-12-31T{time}Z"}


def waiting(reason):
    return [{"name": "main", "state": {"waiting": {"reason": reason}}}]


def test_life_time_takes_the_oldest_first_and_only_those_past_the_limit():
    times = {"old": "23:58:59", "older": "12:00:00", "at-limit": "23:59:00"}
    pods = [replica(name, "a", metadata=born(time)) for name, time in times.items()]
    assert evicted(policy("PodLifeTime", {"maxPodLifeTimeSeconds": 60}), A, *pods) == ["older", "old"]


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ({"states": ["Succeeded"]}, ["done"]),
        ({"states": ["Shutdown"]}, ["shut"]),
        ({"states": ["ErrImagePull"]}, []),
        ({"states": ["ErrImagePull"], "includingEphemeralContainers": True}, ["debugged"]),
        ({"labelSelector": {"matchLabels": {"app": "shut"}}}, ["shut"]),
    ],
)
def test_life_time_by_state(args, expected):
    statuses = {
        "done": {"phase": "Succeeded"},
        "shut": {"phase": "Failed", "reason": "Shutdown"},
        "debugged": {"phase": "Running", "ephemeralContainerStatuses": waiting("ErrImagePull")},
    }
    pods = [replica(name, "a", status=status, metadata=born("12:00:00")) for name, status in statuses.items()]
    assert evicted(policy("PodLifeTime", {"maxPodLifeTimeSeconds": 60} | args), A, *pods) == expected


def test_a_failed_pod_is_kept_for_an_hour_by_default():
    times = {"old": "23:00:00", "young": "23:00:01"}
    pods = [
        replica(name, "a", status={"phase": "Failed"}, metadata=born(time)) for name, time in times.items()
    ]
    assert evicted(policy("RemoveFailedPods"), A, *pods) == ["old"]


def test_no_execute_taints_are_left_to_lifecycle():
    tainted = node("a", taints=[taint("repair", "NoExecute")])
    assert evicted(policy("RemovePodsViolatingNodeTaints"), tainted, B, replica("web", "a")) == []


@pytest.mark.parametrize(
    ("target", "others", "expected"),
    [
        ({}, [], ["web"]),
        ({"unschedulable": True}, [], []),
        ({"taints": [taint("repair")]}, [], []),
        ({"cpu": "500m"}, [], []),
        ({}, [replica("db", "b")], []),
    ],
    ids=["fits", "cordoned", "tainted", "too small", "shunned"],
)
def test_required_affinity_needs_a_node_that_fits(target, others, expected):
    web = replica("web", "a", cpu="1", affinity=requires(disk="ssd") | apart(app="db"))
    nodes = [A, node("b", labels={"disk": "ssd"}, **target)]
    assert evicted(policy(AFFINITY, {"nodeAffinityType": [REQUIRED]}), *nodes, web, *others) == expected


def test_a_node_selector_alone_is_no_violation():
    web = replica("web", "a", nodeSelector={ZONE: "b"})
    assert evicted(policy(AFFINITY, {"nodeAffinityType": [REQUIRED]}), A, B, web) == []


def test_without_node_fit_a_pod_is_evicted_though_its_preferred_node_is_full():
    nodes = [A, node("b", cpu="0", labels={"disk": "ssd"})]
    web = replica("web", "a", cpu="1", affinity=prefers(disk="ssd"))
    assert evicted(policy(AFFINITY, {"nodeAffinityType": [PREFERRED]}), *nodes, web) == ["web"]


def test_duplicates_are_shared_among_the_eligible_nodes_only():
    web = replicas("web", "aaaaaa")
    assert len(evicted(policy("RemoveDuplicates"), A, B, C, *web)) == 4
    assert len(evicted(policy("RemoveDuplicates"), A, B, node("c", taints=[taint("x")]), *web)) == 3
    assert evicted(policy("RemoveDuplicates"), A, node("c", taints=[taint("x")]), *web) == []


def test_pods_with_other_images_are_not_duplicates():
    web = replicas("web", "aa")
    web[1]["spec"]["containers"][0]["image"] = "app:2"
    assert evicted(policy("RemoveDuplicates"), A, B, *web) == []


@pytest.mark.parametrize(
    ("sizes", "skew", "expected"),
    [((10, 0, 0), 1, 7), ((2, 3, 5, 5, 7, 8), 1, 5), ((3, 1), 2, 0), ((4, 0), 2, 1), ((3, *[0] * 9), 1, 2)],
)
def test_spread_moves_as_many_as_the_descheduler(sizes, skew, expected):
    names = "abcdefghij"[: len(sizes)]
    places = "".join(name * size for name, size in zip(names, sizes, strict=True))
    web = replicas("web", places, topologySpreadConstraints=[spread(HOST, skew, app="web")])
    assert len(evicted(policy(SPREAD), *map(node, names), *web)) == expected


@pytest.mark.parametrize(
    ("constraint", "args", "expected"),
    [
        ({}, {}, 0),
        ({}, {"topologyBalanceNodeFit": False}, 1),
        ({"nodeTaintsPolicy": "Honor"}, {"topologyBalanceNodeFit": False}, 0),
    ],
)
def test_spread_towards_a_tainted_zone(constraint, args, expected):
    web = replicas("web", "aa", topologySpreadConstraints=[spread(app="web") | constraint])
    assert len(evicted(policy(SPREAD, args), A, node("b", zone="b", taints=[taint("x")]), *web)) == expected


def test_spread_counts_each_revision_apart_with_match_label_keys():
    constraints = [spread(app="web") | {"matchLabelKeys": ["hash"]}]
    web = [
        replica(f"web-{n}", on, labels={"app": "web", "hash": on}, topologySpreadConstraints=constraints)
        for n, on in enumerate("aabb")
    ]
    assert len(evicted(policy(SPREAD), A, B, *web)) == 2


def test_low_utilization_takes_the_least_important_first():
    guaranteed = replica("guaranteed", "a", cpu="1", memory="1Gi")
    resources = guaranteed["spec"]["containers"][0]["resources"]
    resources["limits"] = resources["requests"]
    pods = [
        replica("important", "a", cpu="1", priority=5),
        guaranteed,
        replica("asks-to-stay", "a", cpu="1", metadata={"annotations": {PREFER_NO_EVICTION: ""}}),
        replica("burstable", "a", cpu="1"),
        replica("without-requests", "a"),
    ]
    written = policy("LowNodeUtilization", {"thresholds": {"cpu": 10}, "targetThresholds": {"cpu": 25}})
    expected = ["without-requests", "burstable", "asks-to-stay", "guaranteed"]
    assert evicted(written, A, node("b", cpu="40"), *pods) == expected


@pytest.mark.parametrize(
    ("args", "other", "expected"),
    [
        ({}, {}, 4),
        ({}, {"cpu": "2"}, 2),
        ({}, {"unschedulable": True}, 0),
        ({}, {"taints": [taint("spot", "PreferNoSchedule")]}, 0),
        ({"numberOfNodes": 1}, {}, 0),
        ({"evictionLimits": {"node": 3}}, {}, 3),
        ({"evictableNamespaces": {"exclude": ["default"]}}, {}, 0),
        ({"useDeviationThresholds": True, "targetThresholds": {"cpu": 25}}, {}, 2),
        ({"metricsUtilization": {"source": "KubernetesMetrics"}}, {}, 0),
    ],
)
def test_low_utilization(args, other, expected):
    web = replicas("web", "a" * 8, cpu="500m")
    assert len(evicted(policy("LowNodeUtilization", LOW | args), A, node("b", **other), *web)) == expected


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ({}, ["idle", "small"]),
        ({"evictionModes": ["OnlyThresholdingResources"]}, ["small"]),
        ({"numberOfNodes": 1}, []),
    ],
)
def test_high_utilization(args, expected):
    pods = [replica("idle", "a"), replica("small", "a", cpu="100m"), replica("big", "b", cpu="2")]
    assert evicted(policy("HighNodeUtilization", {"thresholds": {"cpu": 20}} | args), A, B, *pods) == expected


def test_a_strategy_sees_the_evictions_of_those_before_it():
    written = {"profiles": [profile({"RemoveDuplicates": {}, "LowNodeUtilization": LOW})]}
    assert evicted(written, A, B, *replicas("web", "aaaa", cpu="1")) == ["web-2", "web-3"]


@pytest.mark.parametrize("node_fit", [False, True])
@pytest.mark.parametrize("nodes", [[], [make("Node", "a")], [node("a", conditions={"Ready": "False"})]])
def test_no_strategy_stumbles_on_a_cluster_with_nowhere_to_go(nodes, node_fit):
    strategies = {
        AFFINITY: {"nodeAffinityType": [REQUIRED, PREFERRED]},
        SPREAD: {},
        "RemoveDuplicates": {},
        "LowNodeUtilization": LOW | {"useDeviationThresholds": True},
        "HighNodeUtilization": {"thresholds": {"example.com/gpu": 20}},
    }
    rules = {"affinity": prefers(disk="ssd"), "topologySpreadConstraints": [spread(app="web")]}
    web = replicas("web", "aaz", cpu="1E", **rules)
    assert evicted({"profiles": [profile(strategies, nodeFit=node_fit)]}, *nodes, *web) == []
