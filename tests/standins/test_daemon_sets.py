import pytest
from msgspec.structs import replace

from berth.model.records import Evicted
from tests.standins.support import World, dead, nodes, recorded, rolling, workload
from tests.support.objects import REQUIRED, deleted, node, taint
from tests.support.story import START, events_of


def web(**spec):
    return workload("DaemonSet", **spec)


def test_it_runs_on_cordoned_and_pressed_nodes_but_not_past_a_taint():
    story = World().at(
        0,
        node("cordoned", unschedulable=True),
        node("pressed", conditions={"DiskPressure": "True"}),
        node("reserved", taints=[taint("gpu")]),
        node("unready", conditions={"Ready": "False"}),
        web(),
    )

    assert story.homes() == ["cordoned", "pressed"]


@pytest.mark.parametrize(("host_network", "homes"), [(True, ["n1"]), (False, [])])
def test_only_a_pod_on_the_host_network_goes_where_there_is_no_network(host_network, homes):
    unwired = node("n1", conditions={"NetworkUnavailable": "True"})

    assert World().at(0, unwired, web(template={"hostNetwork": host_network})).homes() == homes


def test_each_pod_is_tied_to_its_node_and_waits_there_for_room():
    in_a = {"matchExpressions": [{"key": "pool", "operator": "In", "values": ["a"]}]}
    template = {"cpu": "2", "affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [in_a]}}}}

    story = World().at(0, node("small", cpu="1", labels={"pool": "a"}), node("other"), web(template=template))

    (waiting,) = story.pods()
    (term,) = waiting.pod.spec.affinity.node_affinity.required.node_selector_terms
    assert (waiting.node, term.match_expressions, term.match_fields[0].values) == ("", (), ("small",))
    assert story.at(60, deleted(node("small"))).pods() == []


def test_it_follows_nodes_as_they_come_change_and_go():
    pool = {"pool": "a"}
    story = World().at(0, web(template={"nodeSelector": pool}))

    assert story.at(100, *nodes(2, labels=pool), node("n3")).homes() == ["n1", "n2"]
    assert story.at(200, node("n1"), node("n3", labels=pool)).homes() == ["n2", "n3"]
    assert story.at(300, node("n2", labels=pool, taints=[taint("new")])).homes() == ["n2", "n3"]
    assert story.at(400, node("n2", labels=pool, taints=[taint("new", "NoExecute")])).homes() == ["n3"]
    assert story.at(500, deleted(node("n3"))).pods() == []


def test_its_pod_stays_on_a_dead_node():
    story = World().at(0, *nodes(2), web()).at(60, dead("n1")).at(3600)

    assert story.homes() == ["n1", "n2"]
    assert story.records(Evicted) == []


@pytest.mark.parametrize(
    ("limits", "seconds"),
    [
        ({}, [130, 170, 210]),
        ({"maxUnavailable": "50%"}, [130, 130, 170]),
        ({"maxSurge": 2, "maxUnavailable": 0}, [100, 100, 110]),
    ],
)
def test_a_rollout_takes_so_many_nodes_at_a_time(limits, seconds):
    story = World().at(0, *nodes(3), web()).at(100, web(image="app:2", updateStrategy=rolling(**limits)))

    assert [second for _, second in story.run_out().created()[3:]] == seconds
    assert (story.images(), story.homes()) == (["app:2"] * 3, ["n1", "n2", "n3"])


def test_on_delete_does_not_roll():
    story = World().at(0, *nodes(2), web()).at(100, web(image="app:2", updateStrategy={"type": "OnDelete"}))

    assert story.run_out().images() == ["app:1"] * 2


def test_a_recorded_daemon_set_follows_only_nodes_that_are_simulated():
    story = World().at(0, web(metadata=recorded("web")), node("recorded"))
    added = events_of(node("added"), node("reserved", taints=[taint("gpu")]))

    story.replay.play(START, [replace(event, simulated=True) for event in added])

    assert story.homes() == ["added"]
