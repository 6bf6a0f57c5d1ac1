"""Protections and caps. Every pod here is on a node whose taint it does not tolerate."""

import pytest

from berth.descheduler.evictor import EVICT, PREFER_NO_EVICTION
from tests.descheduler.builders import budget, evicted, policy, profile, replica, replicas
from tests.support.objects import make, node, pod, taint

STRATEGY = "RemovePodsViolatingNodeTaints"
NODES = [node(name, taints=[taint("repair")], labels={"pool": name}) for name in "ab"]


def web(**fields):
    return replica("web", "a", **fields)


def annotated(key, value=""):
    return {"annotations": {key: value}}


def disabled(protection):
    return {"podProtections": {"defaultDisabled": [protection]}}


def enabled(protection, **config):
    return {"podProtections": {"extraEnabled": [protection], "config": config}}


def is_evicted(evictor, *objects):
    return "web" in evicted(policy(STRATEGY, evictor=evictor), *NODES, *objects)


CLAIMED = web(volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])
SCRATCH, HOST_PATH = (web(volumes=[{"name": "data", source: {}}]) for source in ("emptyDir", "hostPath"))
HIGH = make("PriorityClass", "high", "scheduling.k8s.io/v1", value=1000)
STARTED = {"phase": "Running", "startTime": "2025-12-31T23:00:00Z"}

# The objects, an evictor that protects the pod, and one that does not.
PROTECTIONS = {
    "emptyDir": ([SCRATCH], {}, {"evictLocalStoragePods": True}),
    "hostPath": ([HOST_PATH], {}, disabled("PodsWithLocalStorage")),
    "daemon, by flag": ([web(kind="DaemonSet")], {}, {"evictDaemonSetPods": True}),
    "daemon": ([web(kind="DaemonSet")], disabled("FailedBarePods"), disabled("DaemonSetPods")),
    "critical": ([web(priorityClassName="system-node-critical")], {}, {"evictSystemCriticalPods": True}),
    "claim, by flag": ([CLAIMED], {"ignorePvcPods": True}, {}),
    "claim": ([CLAIMED], enabled("PodsWithPVC"), enabled("PodsWithResourceClaims")),
    "claim of a class": (
        [CLAIMED, make("PersistentVolumeClaim", "data", spec={"storageClassName": "fast"})],
        enabled("PodsWithPVC", PodsWithPVC={"protectedStorageClasses": [{"name": "fast"}]}),
        enabled("PodsWithPVC", PodsWithPVC={"protectedStorageClasses": [{"name": "slow"}]}),
    ),
    "resource claim": ([web(resourceClaims=[{"name": "gpu"}])], enabled("PodsWithResourceClaims"), {}),
    "no budget": ([web(), budget("db", 1)], {"ignorePodsWithoutPDB": True}, {}),
    "new style over flags": (
        [SCRATCH],
        {"evictLocalStoragePods": True} | enabled("PodsWithPVC"),
        {"evictLocalStoragePods": True, "podProtections": {}},
    ),
    "priority": ([web(priority=500)], *({"priorityThreshold": {"value": value}} for value in (500, 501))),
    "priority class": (
        [web(priority=500), HIGH],
        *({"priorityThreshold": {"name": name}} for name in ("unknown", "high")),
    ),
    "priority, with critical pods unprotected": (
        [web(priority=500)],
        {"priorityThreshold": {"value": 1}},
        {"priorityThreshold": {"value": 1}} | disabled("SystemCriticalPods"),
    ),
    "labels": ([web()], *({"labelSelector": {"matchLabels": {"app": app}}} for app in ("db", "web"))),
    "namespace labels": (
        [web(), make("Namespace", "default", labels={"team": "a"})],
        *({"namespaceLabelSelector": {"matchLabels": {"team": team}}} for team in "ba"),
    ),
    "replicas": ([web(), replica("web-1", "b")], {"minReplicas": 3}, {"minReplicas": 2}),
    "age": ([web(status=STARTED)], {"minPodAge": "1h0.5s"}, {"minPodAge": "59m60s"}),
    "not started": ([web()], {"minPodAge": "0s"}, {}),
    "asks to stay": (
        [web(metadata=annotated(PREFER_NO_EVICTION))],
        {"noEvictionPolicy": "Mandatory"},
        {"noEvictionPolicy": "Preferred"},
    ),
}
ALWAYS_PROTECTED = {
    "bare": pod("web", on="a"),
    "mirror": web(metadata=annotated("kubernetes.io/config.mirror")),
    "static": web(metadata=annotated("kubernetes.io/config.source", "file")),
}


@pytest.mark.parametrize(("objects", "strict", "lenient"), PROTECTIONS.values(), ids=PROTECTIONS)
def test_a_protection_can_be_set(objects, strict, lenient):
    assert (is_evicted(strict, *objects), is_evicted(lenient, *objects)) == (False, True)


@pytest.mark.parametrize("protected", ALWAYS_PROTECTED.values(), ids=ALWAYS_PROTECTED)
def test_only_the_annotation_lifts_a_fixed_protection(protected):
    assert not is_evicted({"evictFailedBarePods": True, "evictSystemCriticalPods": True}, protected)
    annotations = protected["metadata"].get("annotations", {}) | {EVICT: ""}
    assert is_evicted({}, protected | {"metadata": protected["metadata"] | {"annotations": annotations}})


def test_the_annotation_does_not_override_a_budget():
    assert not is_evicted({}, web(metadata=annotated(EVICT)), budget("web", 0))


def test_a_pod_with_a_budget_passes_the_protection_of_those_without():
    assert is_evicted(enabled("PodsWithoutPDB"), web(), budget("web", 1))


@pytest.mark.parametrize(("evictor", "expected"), [({}, []), ({"evictFailedBarePods": True}, ["job"])])
def test_a_failed_bare_pod_needs_its_flag(evictor, expected):
    written = policy("RemoveFailedPods", {"minPodLifetimeSeconds": 0}, evictor)
    assert evicted(written, node("a"), pod("job", on="a", status={"phase": "Failed"})) == expected


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"maxNoOfPodsToEvictPerNode": 1}, ["web-0", "web-2"]),
        ({"maxNoOfPodsToEvictPerNamespace": 1}, ["web-0", "shop/db-0"]),
        ({"maxNoOfPodsToEvictTotal": 3}, ["web-0", "web-1", "shop/db-0"]),
        ({"maxNoOfPodsToEvictTotal": 0}, []),
        ({"nodeSelector": "pool in (b, c)"}, ["web-2", "shop/db-1"]),
    ],
)
def test_the_policy_limits_a_cycle(fields, expected):
    pods = [*replicas("web", "aab"), *replicas("db", "ab", namespace="shop")]
    assert evicted(policy(STRATEGY, **fields), *NODES, *pods) == expected


def test_a_node_that_is_not_ready_is_left_to_lifecycle():
    unready = node("a", taints=[taint("repair")], conditions={"Ready": "False"})
    assert evicted(policy(STRATEGY), unready, node("b"), web()) == []


def test_profiles_share_the_caps_and_all_deschedule_before_any_balances():
    profiles = [profile({"RemoveDuplicates": {}}), profile({STRATEGY: {}}), profile({STRATEGY: {}})]
    objects = [NODES[0], node("c"), node("d"), web(), *replicas("db", "cccc")]
    assert evicted({"profiles": profiles, "maxNoOfPodsToEvictTotal": 2}, *objects) == ["web", "db-2"]
