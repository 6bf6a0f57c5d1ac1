"""A pod is defaulted as the API server defaults it."""

import pytest

from berth.model.codec import to_document
from berth.model.node import MEMORY_PRESSURE, NOT_READY, UNREACHABLE
from berth.model.selectors import Requirement
from tests.support.dice import Dice
from tests.support.objects import REQUIRED, make, node, pod, spread, term
from tests.support.story import Story


def admitted(*objects, **settings):
    return Story((), settings={"admission": settings}).at(0, *objects).pod("p")


def with_resources(**resources):
    return pod("p", containers=[{"name": "main", "resources": resources}])


def priority_class(name, value, **fields):
    return make("PriorityClass", name, "scheduling.k8s.io/v1", value=value, **fields)


def test_requests_come_from_limits():
    written = with_resources(requests={"cpu": "1"}, limits={"cpu": "2", "memory": "1Ki"})
    assert admitted(written).shape.requests == {"pods": 1, "cpu": 1000, "memory": 1024}


def test_a_pod_level_limit_gives_way_to_its_containers_requests():
    written = pod("p", cpu="1", resources={"limits": {"cpu": "4", "memory": "1Ki"}})
    assert admitted(written).shape.requests == {"pods": 1, "cpu": 1000, "memory": 1024}


@pytest.mark.parametrize(
    ("spec", "priority"),
    [
        ({}, 3),
        ({"priorityClassName": "gold"}, 7),
        ({"priorityClassName": "system-node-critical"}, 2_000_001_000),
        ({"priority": 0}, 0),
    ],
)
def test_priority_comes_from_the_class(spec, priority):
    classes = [priority_class("gold", 7), priority_class("usual", 3, globalDefault=True)]
    assert admitted(pod("p", **spec), *classes).pod.spec.priority == priority


def test_a_pod_waits_for_a_class_that_comes_later():
    story = Story().at(0, node("a"), pod("p", priorityClassName="gold")).at(5, priority_class("gold", 7))
    assert (story.node_of("p"), story.pod("p").shape.priority) == ("a", 7)


def test_a_placed_pod_does_not_take_defaults_that_came_after_it():
    story = Story().at(0, node("a"), pod("p")).at(1, priority_class("usual", 3, globalDefault=True))
    assert story.at(2, pod("p", status={"phase": "Running"})).pod("p").shape.priority == 0


def test_default_tolerations_yield_to_the_pods_own():
    own = {"key": NOT_READY, "operator": "Exists", "tolerationSeconds": 5}
    tolerations = admitted(pod("p", tolerations=[own])).pod.spec.tolerations
    assert [(each.key, each.toleration_seconds) for each in tolerations] == [
        (NOT_READY, 5),
        (UNREACHABLE, 300),
    ]


@pytest.mark.parametrize(
    ("resources", "keys"),
    [
        ({"requests": {"cpu": "100m"}}, [MEMORY_PRESSURE]),
        ({"limits": {"memory": "1Gi"}}, [MEMORY_PRESSURE]),
        ({}, []),
        ({"requests": {"cpu": "0", "ephemeral-storage": "1Gi"}}, []),
    ],
)
def test_all_but_best_effort_pods_tolerate_memory_pressure(resources, keys):
    found = admitted(with_resources(**resources), defaultTolerations=False)
    assert [each.key for each in found.pod.spec.tolerations] == keys


def test_label_keys_are_merged_into_selectors():
    keys = {"matchLabelKeys": ["rev", "absent"]}
    rules = {"podAntiAffinity": {REQUIRED: [term(app="x") | keys | {"mismatchLabelKeys": ["team"]}]}}
    written = pod(
        "p",
        labels={"rev": "2", "team": "a"},
        affinity=rules,
        topologySpreadConstraints=[spread(app="x") | keys],
    )
    spec = admitted(written).pod.spec
    same, different = Requirement("rev", "In", ("2",)), Requirement("team", "NotIn", ("a",))
    assert spec.topology_spread_constraints[0].label_selector.match_expressions == (same,)
    assert spec.affinity.pod_anti_affinity.required[0].label_selector.match_expressions == (same, different)


def test_limit_ranges_and_runtime_classes_apply():
    limits = make("LimitRange", "usual", spec={"limits": [{"type": "Container", "default": {"cpu": "2"}}]})
    elsewhere = make(
        "LimitRange", "other", namespace="x", spec={"limits": [{"type": "Container", "max": {"memory": "1"}}]}
    )
    runtime = make("RuntimeClass", "vm", "node.k8s.io/v1", overhead={"podFixed": {"cpu": "250m"}})
    found = admitted(pod("p", runtimeClassName="vm"), limits, elsewhere, runtime)
    assert found.shape.requests == {"pods": 1, "cpu": 2250}


def test_the_host_network_makes_every_port_a_host_port():
    written = pod("p", hostNetwork=True, containers=[{"name": "main", "ports": [{"containerPort": 80}]}])
    assert admitted(written).shape.host_ports == (("TCP", 80, "0.0.0.0"),)


def test_defaulting_twice_changes_nothing():
    for seed in range(100):
        written = Dice(seed).pod()[-1]
        written["metadata"] |= {"name": "p", "namespace": "default"}
        for rule in written["spec"].get("topologySpreadConstraints", ()):
            rule["matchLabelKeys"] = ["canary"]
        once = admitted(written).pod
        assert admitted(to_document(once)).pod == once
