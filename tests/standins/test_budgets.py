import pytest

from berth.model.policy import BudgetStatus, PodDisruptionBudget
from berth.model.records import Refused
from tests.standins.support import READY, World, budget, dead, nodes, recorded, replica, workload
from tests.support.objects import deleted, lease, pod

REPLICAS = [replica(f"web-{number}", on=f"n{number}") for number in (1, 2, 3)]


@pytest.mark.parametrize(
    ("limit", "desired"),
    [
        ({"minAvailable": 2}, 2),
        ({"minAvailable": "50%"}, 4),
        ({"maxUnavailable": 1}, 6),
        ({"maxUnavailable": "20%"}, 5),
    ],
)
def test_a_manifest_gets_its_status_as_its_pods_turn_ready(limit, desired):
    story = World().at(0, *nodes(1), workload("Deployment", replicas=7), budget(**limit))
    assert story.allowed() == 0

    status = story.run_out().cluster.all(PodDisruptionBudget)["default/web"].status

    assert status == BudgetStatus(7 - desired, current_healthy=7, desired_healthy=desired, expected_pods=7)


def test_a_budget_is_spent_until_the_replacement_is_ready():
    story = World().at(0, *nodes(3), *REPLICAS, budget(maxUnavailable=1))

    assert story.evict(100, "web-1").allowed() == 0
    assert "budget" in story.evict(105, "web-2").records(Refused)[0].reason
    assert story.at(110).allowed() == 1


def test_pods_that_are_missing_count_against_their_controllers_scale():
    owner = workload("ReplicaSet", replicas=4, metadata=recorded("web"))
    story = World().at(0, *nodes(3), owner, *REPLICAS, budget(maxUnavailable=2))
    assert story.allowed() == 1

    assert story.at(60, workload("ReplicaSet", replicas=3, metadata=recorded("web", "2"))).allowed() == 2


def test_a_controller_without_a_scale_allows_nothing_that_needs_one():
    story = World().at(0, *nodes(3), workload("DaemonSet"), budget(maxUnavailable=1)).at(60)

    assert story.allowed() == 0
    assert story.at(70, budget(minAvailable=1)).allowed() == 2


def test_a_given_status_stands_while_the_input_alone_changes_its_pods():
    story = World().at(0, *nodes(3), *REPLICAS, budget(status=7, minAvailable=1))

    story.at(10, deleted(REPLICAS[0]), pod("web-4", labels={"app": "web"}), dead("n2")).at(200)

    assert (story.allowed(), story.simulated()) == (7, [])


def test_it_is_worked_out_after_an_eviction_until_it_is_given_again():
    given = budget(status=7, minAvailable=1)
    story = World().at(0, *nodes(3), *REPLICAS, given)

    assert story.evict(100, "web-1").allowed() == 1
    assert story.at(200).allowed() == 2
    assert story.at(300, given).at(310, deleted(REPLICAS[1])).run_out().allowed() == 7


def test_recorded_pods_stop_counting_when_their_node_falls_silent():
    story = World().at(0, *nodes(3), *REPLICAS, budget(status=2, minAvailable=1), lease("n1"))

    assert story.at(45).allowed() == 2
    assert story.at(60).allowed() == 1
    assert story.at(90, lease("n1")).allowed() == 2


def test_bare_pods_turn_ready_only_where_a_budget_counts_them():
    pods = [pod("web-1", labels={"app": "web"}), pod("other", labels={"app": "other"})]
    elsewhere = pod("web-1", namespace="other", labels={"app": "web"})

    story = World().at(0, *nodes(1), *pods, elsewhere).at(60, budget(minAvailable=0)).run_out()

    assert story.allowed() == 1
    assert {record.object.key for record in story.simulated()} == {"default/web", "default/web-1"}


def test_a_pod_that_loses_its_label_leaves_the_budget():
    story = World().at(0, *nodes(3), *REPLICAS, budget(minAvailable=1))

    relabelled = replica("web-1", labels={"app": "debug"}, metadata=recorded("web-1", "2"))

    assert story.at(60, relabelled).allowed() == 1


def test_a_recordings_later_word_on_a_pod_is_not_overwritten():
    def reported(status):
        return pod("web-1", on="n1", labels={"app": "web"}, status=status)

    failing = {"phase": "Running", "conditions": [{"type": "Ready", "status": "False"}]}
    story = World().at(0, *nodes(1), pod("web-1", labels={"app": "web"}), budget(minAvailable=0))

    assert story.at(5, reported(failing)).at(100).ready() == []
    assert len(story.at(110, dead("n1")).at(120, reported(READY)).at(130).ready()) == 1
