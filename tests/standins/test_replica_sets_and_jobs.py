import pytest

from berth.standins.controllers.replica_set import DELETION_COST
from tests.standins.support import READY, World, nodes, recorded, replica, workload
from tests.support.objects import deleted, owned_by, pod


@pytest.mark.parametrize("kind", ["ReplicaSet", "ReplicationController"])
def test_a_pod_that_is_deleted_is_made_again(kind):
    story = World().at(0, *nodes(1), workload(kind, replicas=2))

    story.at(60, deleted(pod(story.pods()[0].pod.metadata.name)))

    assert [second for _, second in story.created()] == [0, 0, 60]
    assert {each.shape.controller.kind for each in story.pods()} == {kind}


def ready_since(time, **status):
    return READY | {"conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": time}]} | status


def test_scaling_down_takes_the_least_valuable_pod_first():
    old = "2025-01-01T00:00:00Z"
    failing = {"conditions": [{"type": "Ready", "status": "False"}]}
    in_order = [
        replica("unplaced", on=None, cpu="64", status={"phase": "Pending"}),
        replica("starting", status=failing | {"phase": "Pending"}),
        replica("failing", status=failing | {"phase": "Running"}),
        replica("cheap", status=ready_since(old), metadata={"annotations": {DELETION_COST: "-1"}}),
        replica("just-ready", status=ready_since("2025-12-31T00:00:00Z")),
        replica("restarted", status=ready_since(old, containerStatuses=[{"restartCount": 3}])),
        replica("young", status=ready_since(old), metadata={"creationTimestamp": "2024-12-31T00:00:00Z"}),
        replica("aged", status=ready_since(old), metadata={"creationTimestamp": "2010-01-01T00:00:00Z"}),
        replica("dear", metadata={"annotations": {DELETION_COST: "5"}}),
    ]
    story = World().at(0, *nodes(1), *reversed(in_order))

    for step in range(1, 10):
        story.at(step * 60, workload("ReplicaSet", replicas=9 - step))

    assert [name for name, _ in story.run_out().removed()] == [each["metadata"]["name"] for each in in_order]


def test_a_deployment_scales_down_where_its_pods_are_crowded():
    homes = {"a": "n1", "b": "n2", "c": "n2", "d": "n3"}
    pods = [
        replica(name, owner="web-x", on=home, labels={"pod-template-hash": "x"})
        for name, home in homes.items()
    ]
    story = World().at(0, *nodes(3), *pods, workload("Deployment", replicas=4, metadata=recorded("web")))

    story.at(60, workload("Deployment", replicas=3))

    assert story.homes() == ["n1", "n2", "n3"]


def finish(story, second, phase):
    name = story.active()[0].pod.metadata.name
    finished = pod(name, labels={"app": "web"}, metadata=owned_by("Job", "web"), status={"phase": phase})
    story.at(second, finished).at(second + 1, deleted(finished))
    return len(story.active())


def test_a_job_runs_its_parallelism_until_it_has_its_completions():
    story = World().at(0, *nodes(1), workload("Job", parallelism=2, completions=3))
    assert [each.shape.labels["batch.kubernetes.io/job-name"] for each in story.active()] == ["web"] * 2

    assert finish(story, 60, "Succeeded") == 2
    assert finish(story, 120, "Failed") == 2
    assert finish(story, 180, "Succeeded") == 1
    assert finish(story, 240, "Succeeded") == 0


def test_a_work_queue_starts_no_pod_after_its_first_success():
    story = World().at(0, *nodes(1), workload("Job", parallelism=3))

    assert finish(story, 60, "Succeeded") == 2


def test_a_suspended_job_gives_up_its_pods():
    story = World().at(0, *nodes(1), workload("Job"))

    assert len(story.at(60, workload("Job", suspend=True)).active()) == 0
    assert len(story.at(120, workload("Job")).active()) == 1
