"""kube-scheduler's answers for a pod that topology spread rejected."""

import pytest

from berth.model.records import Requeued
from berth.model.state import NodeChange, PodChange
from berth.plugins.interface import Handle
from berth.plugins.pod_topology_spread import PodTopologySpread
from tests.support.objects import deleted, node, pod, taint
from tests.support.story import Story

WAKE, SKIP = True, False
ONE, BOTH = ["zone"], ["zone", "node"]
Z1, Z1_N1, FOO = {"zone": "z1"}, {"zone": "z1", "node": "n1"}, {"foo": ""}


def constraints(selected_by_key, **first):
    written = [
        {
            "maxSkew": 1,
            "topologyKey": key,
            "whenUnsatisfiable": "DoNotSchedule",
            "labelSelector": {"matchExpressions": [{"key": label, "operator": "Exists"}]},
        }
        for key, label in selected_by_key.items()
    ]
    return [written[0] | first, *written[1:]]


def check(waiting, old, new, expected):
    """Both the plugin's own answer, and what the hints service then does."""
    story, changes = Story(), []
    peer = [pod("peer", labels=FOO, on="a")] if old and old["kind"] == "Node" else []
    story.at(0, node("unlabelled"), *([old] if old else []), *peer, waiting)
    story.on_record = lambda _, made: changes.extend(made)
    before = story.pod("p")
    assert before.setback.plugins == ("PodTopologySpread",)
    story.at(5, new or deleted(old))

    change = changes[0]
    assert isinstance(change, NodeChange | PodChange)
    plugin = PodTopologySpread(PodTopologySpread.Args(), Handle(story.cluster))
    assert plugin.could_help(before, change) == expected
    assert bool(story.records(Requeued, "p")) == expected


def node_a(labels, taint_key=None):
    return node("a", labels=labels, taints=[taint(taint_key, "PreferNoSchedule")] if taint_key else [])


NODE_CASES = {
    "the topology label changes": (ONE, node_a(Z1), node_a({"zone": "z2"}), WAKE),
    "another label changes on a node with no topology": (
        ONE,
        node_a({"foo": "1"}),
        node_a({"foo": "2"}),
        SKIP,
    ),
    "another label goes from a node with all keys": (BOTH, node_a(Z1_N1 | FOO), node_a(Z1_N1), SKIP),
    "a node with no topology joins": (ONE, None, node_a(FOO), SKIP),
    "a node with the key joins": (ONE, None, node_a(Z1), WAKE),
    "a node with no topology leaves": (ONE, node_a(FOO), None, SKIP),
    "a node with the key leaves": (ONE, node_a(Z1), None, WAKE),
    "a node with one key of two joins": (BOTH, None, node_a(Z1), SKIP),
    "a node with both keys joins": (BOTH, None, node_a(Z1_N1), WAKE),
    "a node with one key of two is updated": (BOTH, node_a(Z1), node_a(Z1), SKIP),
    "one of both keys changes": (BOTH, node_a(Z1_N1), node_a(Z1 | {"node": "n2"}), WAKE),
    "taints change on a node with both keys": (BOTH, node_a(Z1_N1, "aaa"), node_a(Z1_N1, "ccc"), WAKE),
    "taints change on a node with one key": (
        BOTH,
        node_a({"node": "n1"}, "aaa"),
        node_a({"node": "n1"}, "ccc"),
        SKIP,
    ),
}


@pytest.mark.parametrize(("keys", "old", "new", "expected"), NODE_CASES.values(), ids=NODE_CASES)
def test_after_a_node_change(keys, old, new, expected):
    # Too few domains and a peer already there: even a node with every key is turned away.
    rules = constraints(dict.fromkeys(keys, "foo"), minDomains=5)
    check(pod("p", labels=FOO, topologySpreadConstraints=rules), old, new, expected)


def other(labels, on="a", **fields):
    return pod("other", labels=labels, on=on, schedulerName="another", **fields)


FOO_ONLY, FOO_AND_BAR = {"zone": "foo"}, {"zone": "foo", "node": "bar"}
POD_CASES = {
    "a peer is placed": (FOO_ONLY, None, other(FOO), WAKE),
    "a pending peer is added": (FOO_ONLY, None, other(FOO, on=None), SKIP),
    "a pending pod becomes a peer": (FOO_ONLY, other({"bar": ""}, on=None), other(FOO, on=None), SKIP),
    "a pending peer is deleted": (FOO_ONLY, other(FOO, on=None), None, SKIP),
    "a pod of another namespace is placed": (FOO_ONLY, None, other(FOO, namespace="elsewhere"), SKIP),
    "a stranger is placed": (FOO_ONLY, None, other({"bar": ""}), SKIP),
    "a peer is deleted": (FOO_ONLY, other(FOO), None, WAKE),
    "a stranger is deleted": (FOO_ONLY, other({"bar": ""}), None, SKIP),
    "a peer's other label changes": (FOO_ONLY, other(FOO | {"bar": "1"}), other(FOO | {"bar": "2"}), SKIP),
    "a stranger becomes a peer": (FOO_ONLY, other({}), other(FOO), WAKE),
    "a peer becomes a stranger": (FOO_ONLY, other(FOO), other({}), WAKE),
    "a peer stays one under a new value": (FOO_ONLY, other({"foo": "1"}), other({"foo": "2"}), SKIP),
    "a peer's unselected label changes": (
        FOO_ONLY,
        other(FOO | {"baz": "1"}),
        other(FOO | {"baz": "2"}),
        SKIP,
    ),
    "a peer joins the second constraint too": (FOO_AND_BAR, other(FOO), other(FOO | {"bar": "2"}), WAKE),
    "a peer gains a label that neither selects": (FOO_AND_BAR, other(FOO), other(FOO | {"baz": ""}), SKIP),
    "a peer of both stays one": (FOO_AND_BAR, other(FOO | {"bar": ""}), other(FOO | {"bar": "2"}), SKIP),
}


@pytest.mark.parametrize(("selected", "old", "new", "expected"), POD_CASES.values(), ids=POD_CASES)
def test_after_another_pods_change(selected, old, new, expected):
    check(pod("p", labels=FOO, topologySpreadConstraints=constraints(selected)), old, new, expected)


TOLERANT = {"labels": FOO, "tolerations": [{"key": "node.kubernetes.io/unschedulable", "operator": "Exists"}]}
OWN_CASES = {
    "a new toleration, where taints count": ("Honor", {"labels": FOO}, TOLERANT, WAKE),
    "a new toleration, where they do not": ("Ignore", {"labels": FOO}, TOLERANT, SKIP),
    "it comes to match its own selector": ("Ignore", {}, {"labels": FOO}, WAKE),
    "it gains another label": ("Ignore", {}, {"labels": {"unrelated": ""}}, SKIP),
}


@pytest.mark.parametrize(("policy", "old", "new", "expected"), OWN_CASES.values(), ids=OWN_CASES)
def test_after_its_own_change(policy, old, new, expected):
    rules = {"topologySpreadConstraints": constraints(FOO_AND_BAR, nodeTaintsPolicy=policy)}
    check(pod("p", **old, **rules), None, pod("p", **new, **rules), expected)
