import pytest

from berth.model.records import Evicted
from tests.standins.support import OUT_OF_SERVICE, READY, World, dead, nodes, recorded, replica, workload
from tests.support.objects import deleted, make, node, pod, taint


def test_a_bare_pod_goes_after_its_grace_period_and_is_lost():
    story = World().at(0, *nodes(1), pod("lone", terminationGracePeriodSeconds=45))

    story.evict(100, "lone").run_out()

    assert story.removed() == [("lone", 145)]
    assert not story.cluster.pods


def test_a_preemptor_is_bound_once_its_victim_is_gone():
    story = World().at(0, *nodes(1), replica("victim", cpu="3"))

    story.at(60, pod("urgent", cpu="3", priority=100))

    assert story.at(89).node_of("urgent") is None
    assert story.at(90).node_of("urgent") == "n1"
    assert story.homes() == [""]


@pytest.mark.parametrize("kind", ["ReplicaSet", "Job", "Rollout"])
def test_a_recorded_pod_is_replaced_at_once_by_its_clone(kind):
    live = replica("web-1", kind, cpu="1", initContainers=[{"name": "proxy"}])
    story = World().at(0, node("n1", unschedulable=True), node("n2"), live)

    (clone,) = story.evict(100, "web-1").active()

    assert clone.node == "n2"
    assert clone.shape is story.pod("web-1").shape
    assert story.run_out().pods() == story.ready() == [story.pod(clone.key)]


@pytest.mark.parametrize(
    ("kind", "keeps_name"), [("StatefulSet", True), ("DaemonSet", False), ("Node", True)]
)
def test_some_controllers_wait_until_the_pod_is_gone(kind, keeps_name):
    story = World().at(0, *nodes(1), replica("web-0", kind)).evict(100, "web-0").run_out()

    ((name, second),) = story.created()
    assert (name == "web-0", second) == (keeps_name, 130)
    assert story.homes() == ["n1"]


def test_a_recorded_daemon_pod_comes_back_only_to_its_node_and_when_that_takes_it():
    story = World().at(0, *nodes(2), replica("web-x", "DaemonSet"))

    assert story.at(100, node("n1", taints=[taint("repair", "NoExecute")])).at(500).pods() == []
    assert story.at(600, node("n1")).homes() == ["n1"]


def test_a_pod_that_had_failed_is_deleted_at_once_and_not_replaced():
    story = World().at(0, *nodes(1), replica("web-1", "Job", status={"phase": "Failed"})).evict(100, "web-1")

    assert (story.removed(), story.pods()) == ([("web-1", 100)], [])


def test_an_advisory_eviction_changes_nothing():
    story = World(settings={"advisory": ["Evicted"]}).at(0, *nodes(1), replica("web-1"))

    story.evict(100, "web-1").run_out()

    assert (len(story.records(Evicted)), story.simulated()) == (1, [])


def test_an_eviction_that_is_undone_deletes_nothing():
    story = World().at(0, *nodes(1), replica("web-0", "StatefulSet")).evict(100, "web-0")

    story.at(110, {"type": "UNDO", "seq": story.pod("web-0").evicted_seq}).run_out()

    assert story.simulated() == []


def test_a_recorded_deletion_is_left_to_the_recording():
    leaving = replica("web-1", metadata={"deletionTimestamp": "2026-01-01T00:00:30Z"})

    assert World().at(0, *nodes(1), leaving).at(3600).simulated() == []


def test_clones_go_with_their_recorded_controller():
    owner = workload("ReplicaSet", metadata=recorded("web"))
    story = World().at(0, *nodes(1), owner, replica("web-1"), replica("web-2")).evict(100, "web-1")

    story.at(200, deleted(owner)).run_out()

    assert [each.key for each in story.pods()] == ["default/web-2"]


def after_a_node_died(*documents):
    return World().at(0, node("n1"), *documents).at(50, node("n2")).at(100, dead("n1")).at(3600)


@pytest.mark.parametrize("owner", [workload("ReplicaSet"), replica("web-1")], ids=["manifest", "recorded"])
def test_on_a_dead_node_a_pod_stays_terminating_and_a_replica_set_does_not_wait(owner):
    story = after_a_node_died(owner)

    assert [(each.node, each.terminating) for each in story.pods()] == [("n1", True), ("n2", False)]
    assert story.created()[-1][1] == 400


@pytest.mark.parametrize(
    "release",
    [deleted(node("n1")), node("n1"), dead("n1", taints=[OUT_OF_SERVICE])],
    ids=["deleted", "returns", "out of service"],
)
@pytest.mark.parametrize(
    "owner", [workload("StatefulSet"), replica("web-0", "StatefulSet")], ids=["manifest", "recorded"]
)
def test_a_stateful_set_waits_until_the_dead_node_gives_its_pod_up(owner, release):
    story = after_a_node_died(owner)
    assert [each.terminating for each in story.pods()] == [True]

    story.at(4000, release).run_out()

    assert story.removed() == [("web-0", 4000)]
    assert len(story.ready()) == 1


def test_pods_of_a_deleted_node_get_no_grace_period():
    story = World().at(0, *nodes(2), replica("web-1")).at(100, deleted(node("n1"))).run_out()

    (eviction,) = story.records(Evicted)
    assert [record.time for record in story.simulated()[:2]] == [eviction.time] * 2
    assert [each.node for each in story.pods()] == ["n2"]


def test_a_node_written_without_conditions_is_alive():
    plain = make("Node", "n1", status={"allocatable": {"pods": "10"}})

    story = World().at(0, plain, pod("lone", on="n1", status=READY)).evict(10, "lone").run_out()

    assert story.removed() == [("lone", 40)]


def test_a_new_pod_turns_ready_after_the_stated_delay_and_follows_its_node():
    story = World(settings={"podReadySeconds": 25}).at(0, workload("ReplicaSet")).at(100, *nodes(1))

    assert [len(story.at(second).ready()) for second in (124, 125)] == [0, 1]
    assert len(story.at(200, dead("n1")).ready()) == 0
    assert len(story.at(300, node("n1")).ready()) == 1


def test_a_pod_never_starts_on_a_dead_node():
    story = World().at(0, *nodes(1), workload("ReplicaSet")).at(5, dead("n1")).at(200)

    assert story.ready() == []


BRIEFLY = [{"key": "hostile", "operator": "Exists", "tolerationSeconds": 60, "effect": "NoExecute"}]


@pytest.mark.parametrize(
    "doomed",
    [
        workload("Deployment", replicas=3, template={"on": "n1"}),
        workload("Deployment", replicas=3, template={"tolerations": BRIEFLY}),
        workload("StatefulSet", template={"on": "n1", "terminationGracePeriodSeconds": 0}),
        workload("DaemonSet", template={"tolerations": BRIEFLY}),
        replica("web-1", tolerations=BRIEFLY),
        replica("web-1", "Node"),
    ],
    ids=["pinned", "tolerant", "no grace", "daemon", "clone", "static"],
)
def test_a_replay_ends_although_every_replacement_is_evicted(doomed):
    story = World().at(0, node("n1", taints=[taint("hostile", "NoExecute")]), doomed).run_out()

    assert 5 <= len(story.records(Evicted)) <= 25


def test_replacements_go_on_for_as_long_as_the_input_does():
    hostile = node("n1", taints=[taint("hostile", "NoExecute")])

    story = World().at(0, hostile, workload("ReplicaSet", template={"tolerations": BRIEFLY})).at(3601)

    assert len(story.records(Evicted)) == 60
