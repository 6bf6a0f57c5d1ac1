"""RemovePodsViolatingInterPodAntiAffinity, beginning with the cases of the descheduler's own tests."""

import pytest

from tests.descheduler.builders import evicted, policy, replica, replicas
from tests.support.objects import REQUIRED, ZONE, apart, node, pod, term

STRATEGY = "RemovePodsViolatingInterPodAntiAffinity"
SHUNS_BAR, SHUNS_BAR1 = apart("region", foo="bar"), apart("region", foo1="bar1")
TERMINATING = {"deletionTimestamp": "2026-01-01T00:00:30Z"}

N1, EAST, CORDONED = node("n1"), node("n2", labels={"datacenter": "east"}), node("n3", unschedulable=True)
P1, P3, P4 = (replica(name, "n1", affinity=SHUNS_BAR) for name in ("p1", "p3", "p4"))
P2 = replica("p2", "n1", labels={"foo": "bar"})
P5 = replica("p5", "n1", labels={"foo": "bar"}, affinity=SHUNS_BAR1, priority=100)
P6 = replica("p6", "n1", labels={"foo": "bar"}, affinity=SHUNS_BAR1, priority=50)
P7 = replica("p7", "n1", labels={"foo1": "bar1"}, affinity=SHUNS_BAR, priority=0)
P8 = pod("p8", on="n1", nodeSelector={"datacenter": "west"})
P9, P10 = (replica(name, "n1", affinity=SHUNS_BAR, metadata=TERMINATING) for name in ("p9", "p10"))
CRITICAL = pod("critical", on="n1", labels={"foo": "bar"}, priority=2_000_000_000)

ONE_A_NODE, NODE_FIT = {"maxNoOfPodsToEvictPerNode": 1}, {"evictor": {"nodeFit": True}}
UPSTREAM_CASES = {
    "no cap": ({}, [N1, P1, P2, P3, P4], ["p1", "p3", "p4"]),
    "three a node": ({"maxNoOfPodsToEvictPerNode": 3}, [N1, P1, P2, P3, P4], ["p1", "p3", "p4"]),
    "three a namespace": ({"maxNoOfPodsToEvictPerNamespace": 3}, [N1, P1, P2, P3, P4], ["p1", "p3", "p4"]),
    "the lowest priority is enough": ({}, [N1, P5, P6, P7], ["p7"]),
    "a critical pod stays": (ONE_A_NODE, [N1, P1, CRITICAL], ["p1"]),
    "a critical pod stays, listed again": (ONE_A_NODE, [N1, CRITICAL, P1], ["p1"]),
    "no node is selected": (ONE_A_NODE | NODE_FIT, [N1, EAST, P8, CRITICAL], []),
    "the other node is cordoned": (ONE_A_NODE | NODE_FIT, [N1, CORDONED, P8, CRITICAL], []),
    "all are terminating": ({}, [N1, P9, P10], []),
}


@pytest.mark.parametrize(("fields", "objects", "expected"), UPSTREAM_CASES.values(), ids=UPSTREAM_CASES)
def test_upstream_case(fields, objects, expected):
    assert evicted(policy(STRATEGY, **fields), *objects) == expected


@pytest.mark.parametrize(("other", "expected"), [(CORDONED, []), (EAST, ["p1"])])
def test_node_fit_decides_for_a_pod_that_could_be_evicted(other, expected):
    """Upstream's two `nodeFit` cases use a pod that has no owner and no conflict, and so stays anyway."""
    assert evicted(policy(STRATEGY, **NODE_FIT), N1, other, P1, CRITICAL) == expected


def test_one_pod_stays_in_each_domain():
    nodes = [node("a", zone="x"), node("b", zone="x"), node("c", zone="y")]
    web = replicas("web", "abc", affinity=apart(ZONE, app="web"))
    assert evicted(policy(STRATEGY), *nodes, *web) == ["web-0"]


def test_two_nodes_that_lack_the_key_share_no_domain():
    web = replicas("web", "ab", affinity=apart(ZONE, app="web"))
    assert evicted(policy(STRATEGY), node("a"), node("b"), *web) == []


@pytest.mark.parametrize(("listed", "expected"), [([], []), (["shop"], ["web"])])
def test_a_term_looks_in_its_own_namespace_unless_it_lists_others(listed, expected):
    affinity = {"podAntiAffinity": {REQUIRED: [term(app="db") | {"namespaces": listed}]}}
    pods = [replica("web", "a", affinity=affinity), replica("db", "a", namespace="shop")]
    assert evicted(policy(STRATEGY), node("a"), *pods) == expected


@pytest.mark.parametrize(("node_fit", "expected"), [(False, ["p1"]), (True, [])])
def test_only_node_fit_waits_for_a_terminating_pod_to_go(node_fit, expected):
    leaving = replica("p2", "n1", labels={"foo": "bar"}, metadata=TERMINATING)
    assert evicted(policy(STRATEGY, evictor={"nodeFit": node_fit}), N1, EAST, P1, leaving) == expected
