from collections import Counter

import pytest

from berth.model.node import LEGACY_ZONE
from berth.model.records import Bound, Evicted, Gated, Nominated, Requeued, Unschedulable
from berth.standins import StandIns
from tests.support.objects import HOST, ZONE, apart, deleted, make, near, node, pod, taint
from tests.support.story import Story, seconds_of

WEB = {"app": "web"}


def behind_a_service(count):
    return [
        make("Service", "web", spec={"selector": WEB}),
        *(pod(f"web-{n}", labels=WEB) for n in range(count)),
    ]


def workload(kind, api, selector):
    template = {"metadata": {"labels": WEB}, "spec": pod("any")["spec"]}
    spec = {"selector": selector, "template": template, "podManagementPolicy": "Parallel"}
    return lambda count: [make(kind, "web", api, spec=spec | {"replicas": count})]


@pytest.mark.parametrize("label", [ZONE, LEGACY_ZONE])
@pytest.mark.parametrize(
    "pods",
    [
        behind_a_service,
        workload("ReplicationController", "v1", WEB),
        workload("ReplicaSet", "apps/v1", {"matchLabels": WEB}),
        workload("StatefulSet", "apps/v1", {"matchLabels": WEB}),
    ],
)
def test_pods_with_no_constraints_spread_over_zones(label, pods):
    # Spreading over hosts alone would put most of them in the largest zone.
    nodes = [
        node(f"{zone}{n}", labels={label: zone})
        for zone, size in zip("abc", (12, 3, 3), strict=True)
        for n in range(size)
    ]
    story = Story(world=StandIns).at(0, *nodes, *pods(15))
    by_zone = Counter(each.node[0] for each in story.records(Bound))
    assert by_zone.total() == 15
    assert max(by_zone.values()) - min(by_zone[zone] for zone in "abc") <= 2


def test_higher_priority_goes_first_then_the_order_of_arrival():
    story = Story().at(0, node("a"), pod("z"), pod("vip", priority=5), pod("b"))
    assert [each.pod for each in story.records(Bound)] == ["default/vip", "default/z", "default/b"]


def test_a_tie_does_not_depend_on_the_order_of_the_nodes():
    nodes, pods = [node(f"n{n}") for n in range(9)], [pod(f"p{n}", cpu="1") for n in range(6)]
    forward, backward = (Story().at(0, *order, *pods).records(Bound) for order in (nodes, nodes[::-1]))
    assert [each.node for each in forward] == [each.node for each in backward] != [f"n{n}" for n in range(6)]


def test_backoff_doubles_from_one_second_to_ten():
    story = Story().at(0, node("a", cpu="2"), pod("hog-0", cpu="2", on="a"), pod("p", cpu="2"))
    for turn in range(1, 80):
        story.at(turn / 2 - 0.4, deleted(pod(f"hog-{turn - 1}")), pod(f"hog-{turn}", cpu="2", on="a"))
    assert [seconds_of(each) for each in story.records(Unschedulable)] == [0, 1, 3, 7, 15, 25, 35]


def test_a_gated_pod_is_not_tried_until_its_gates_go():
    story = Story().at(0, node("a"), pod("p", schedulingGates=[{"name": "quota"}])).at(1, node("b"))
    assert [each.message for each in story.records(Gated)] == ["waiting for scheduling gates: [quota]"]
    assert not story.records(Bound | Unschedulable | Requeued)
    assert story.at(1.5, pod("p")).node_of("p")


def test_another_schedulers_pod_is_left_alone():
    story = Story().at(0, node("a"), pod("p", schedulerName="volcano")).run_out()
    assert not story.records(Bound | Unschedulable)


@pytest.mark.parametrize(
    ("spec", "named"),
    [
        ({"resourceClaims": [{"name": "gpu"}]}, "spec.resourceClaims"),
        ({"workloadRef": {"name": "gang"}}, "spec.workloadRef"),
        ({"tolerations": [{"key": "sla", "operator": "Gt", "value": "9"}]}, "operator Gt"),
        ({"priorityClassName": "gold"}, "no PriorityClass with name gold"),
    ],
)
def test_what_cannot_be_honoured_stays_pending_and_is_named(spec, named):
    story = Story().at(0, node("a"), pod("p", **spec)).at(20, node("b"))
    [parked] = story.records(Unschedulable)
    assert parked.message.startswith("0/1 nodes are available: ")
    assert named in parked.message


def test_a_pod_that_came_before_any_node_binds_to_the_first():
    story = Story().at(0, pod("p")).at(5, node("a"))
    assert "no nodes available to schedule pods" in story.records(Unschedulable)[0].message
    assert story.node_of("p") == "a"


def test_a_pod_that_came_before_its_node_takes_room_there():
    story = Story().at(0, pod("early", cpu="3", on="a")).at(1, node("a", cpu="4"), pod("p", cpu="2"))
    assert story.node_of("p") is None


def test_an_absurd_request_leaves_the_nodes_sums_exact():
    story = Story().at(
        0, node("a", memory="1001"), pod("small", memory="1", on="a"), pod("vast", memory="9E", on="a")
    )
    story.at(1, deleted(pod("vast"))).at(2, pod("over", memory="1001"), pod("exact", memory="1000"))
    assert (story.node_of("over"), story.node_of("exact")) == (None, "a")


def test_advice_changes_nothing_and_is_given_once():
    story = Story(settings={"advisory": ["Bound", "Nominated", "Evicted"]})
    story.at(0, node("a", cpu="4"), pod("low", cpu="2", on="a"), pod("p", cpu="2"), pod("q", cpu="2"))
    story.at(1, pod("vip", cpu="4", priority=9)).run_out()
    assert [type(each) for each in story.records(Bound | Nominated | Evicted)] == [
        Bound,
        Bound,
        Nominated,
        Evicted,
    ]
    assert list(story.cluster.on("a").pods) == ["default/low"]
    assert not story.pod("low").terminating
    assert not story.cluster.nominees


def test_a_running_pods_anti_affinity_keeps_out_a_pod_with_no_rules():
    guard = pod("guard", on="a", affinity=apart(app="web"))
    story = Story().at(0, node("a"), guard, pod("p", labels=WEB))
    assert "didn't satisfy existing pods anti-affinity rules" in story.records(Unschedulable)[0].message
    story.at(20, deleted(guard))
    assert [seconds_of(each) for each in story.records(Bound)] == [20]


def test_self_affinity_waits_for_a_terminating_predecessor_on_a_cordoned_node():
    rules = {"labels": WEB, "affinity": near(HOST, app="web")}
    old = pod("old", on="a", metadata={"deletionTimestamp": "2026-01-01T00:00:30Z"}, **rules)
    story = Story().at(0, node("a", unschedulable=True), node("b"), old, pod("new", **rules)).at(29)
    assert story.node_of("new") is None
    assert story.at(30, deleted(old)).node_of("new") == "b"


@pytest.mark.parametrize("taints", [[], [taint("node.kubernetes.io/not-ready")]])
def test_a_pod_blocked_by_anti_affinity_binds_when_a_new_node_becomes_ready(taints):
    rules = {"labels": WEB, "affinity": apart(app="web")}
    story = Story().at(0, node("a"), pod("first", on="a", **rules), pod("second", **rules))
    story.at(20, node("b", conditions={"Ready": "False"}, taints=taints))
    assert story.node_of("second") is None
    assert story.at(40, node("b", taints=taints)).node_of("second") == "b"
