from collections import Counter

import pytest

from berth.model.workloads import ReplicaSet
from tests.standins.support import World, nodes, recorded, replica, rolling, workload
from tests.support.objects import HOST, deleted, node, owned_by, spread


def web(**spec):
    return workload("Deployment", **spec)


def extremes(story, seconds):
    """The most pods that were active, and the fewest that were ready."""
    counts = [(len(story.at(second).active()), len(story.ready())) for second in seconds]
    return max(active for active, _ in counts), min(ready for _, ready in counts)


def test_a_deployment_makes_pods_through_a_replica_set():
    story = World().at(0, *nodes(2), web(replicas=3))

    (replica_set,) = story.cluster.all(ReplicaSet).values()
    suffix = replica_set.spec.selector.match_labels["pod-template-hash"]
    assert replica_set.key == f"default/web-{suffix}"
    assert [each.shape.labels for each in story.pods()] == [{"app": "web", "pod-template-hash": suffix}] * 3
    assert {each.shape.controller.uid for each in story.pods()} == {replica_set.metadata.uid}


def test_its_pods_spread_over_zones_with_no_constraint_written():
    crowded = [node(f"a{number}", zone="a") for number in range(4)]

    story = World().at(0, *crowded, node("b", zone="b"), node("c", zone="c"), web(replicas=3))

    assert [home[0] for home in story.homes()] == ["a", "b", "c"]


def test_scaling_keeps_the_pods_that_there_are():
    story = World().at(0, *nodes(2), web(replicas=2))
    first = story.pods()

    story.at(60, web(replicas=5))

    assert len(story.active()) == 5
    assert {each.uid for each in first} < {each.uid for each in story.active()}
    assert len(story.at(120, web(replicas=0)).run_out().pods()) == 0


def test_a_manifest_without_replicas_keeps_the_number_that_there_is():
    assert len(World().at(0, web()).pods()) == 1
    assert len(World().at(0, web(replicas=4)).at(1, web()).pods()) == 4


@pytest.mark.parametrize(
    ("limits", "most", "fewest"),
    [
        ({}, 13, 8),
        ({"maxSurge": 1, "maxUnavailable": 0}, 11, 10),
        ({"maxSurge": 0, "maxUnavailable": 3}, 10, 7),
        ({"maxSurge": "100%", "maxUnavailable": "9%"}, 20, 10),
        ({"maxSurge": 0, "maxUnavailable": "9%"}, 10, 9),
    ],
)
def test_a_rollout_uses_its_limits_and_no_more(limits, most, fewest):
    story = World().at(0, *nodes(3), web(replicas=10))

    story.at(60, web(replicas=10, image="app:2", strategy=rolling(**limits)))

    assert extremes(story, range(60, 200, 5)) == (most, fewest)
    assert story.run_out().images() == ["app:2"] * 10
    assert len(story.cluster.all(ReplicaSet)) == 1


def test_a_rollout_whose_pods_fit_nowhere_stalls_and_can_be_rolled_back():
    story = World().at(0, *nodes(1), web(replicas=4))

    story.at(60, web(replicas=4, image="app:2", template={"cpu": "64"})).at(600)
    assert story.images() == ["app:1"] * 3 + ["app:2"] * 2
    survivors = {each.uid for each in story.ready()}

    story.at(700, web(replicas=4)).run_out()
    assert story.images() == ["app:1"] * 4
    assert survivors < {each.uid for each in story.ready()}


def test_recreate_waits_until_the_old_pods_are_gone():
    story = World().at(0, *nodes(1), web(replicas=2))

    story.at(60, web(replicas=2, image="app:2", strategy={"type": "Recreate"})).run_out()

    assert [second for _, second in story.created()] == [0, 0, 90, 90]


def test_a_paused_deployment_scales_but_does_not_roll():
    story = World().at(0, *nodes(1), web(replicas=2))

    assert story.at(60, web(replicas=3, image="app:2", paused=True)).at(300).images() == ["app:1"] * 3
    assert story.at(400, web(replicas=3, image="app:2")).run_out().images() == ["app:2"] * 3


def test_five_replicas_on_three_nodes_end_a_rolling_update_two_two_one():
    by_revision = spread(HOST, app="web") | {"matchLabelKeys": ["pod-template-hash"]}
    template = {"topologySpreadConstraints": [by_revision]}
    story = World().at(0, *nodes(3), web(replicas=5, template=template))

    for version in range(2, 8):
        story.at(version * 600, web(replicas=5, image=f"app:{version}", template=template))
        story.at(version * 600 + 300)

        assert story.images() == [f"app:{version}"] * 5
        assert sorted(Counter(story.homes()).values()) == [1, 2, 2]


def test_deleting_a_deployment_removes_its_replica_sets_and_pods():
    story = World().at(0, *nodes(1), web(replicas=2)).at(60, deleted(web())).run_out()

    assert [second for _, second in story.removed()] == [90, 90]
    assert not story.cluster.pods
    assert not story.cluster.all(ReplicaSet)


def test_a_deployment_that_is_deleted_and_applied_again_starts_afresh():
    story = World().at(0, *nodes(1), web(replicas=2))
    first = {each.uid for each in story.pods()}

    story.at(60, deleted(web()), web(replicas=2)).run_out()

    assert len(story.pods()) == len(story.ready()) == 2
    assert not first & {each.uid for each in story.pods()}


def recording():
    """As the API server returns them: with defaults filled in, and a sidecar that a webhook added."""
    served = {"cpu": "500m", "schedulerName": "default-scheduler"}
    owner = recorded("web-abc") | owned_by("Deployment", "web")
    replica_set = workload("ReplicaSet", replicas=2, template=served, metadata=owner | {"name": "web-abc"})
    replica_set["spec"]["template"]["metadata"]["labels"]["pod-template-hash"] = "abc"
    injected = {"labels": {"pod-template-hash": "abc"}, "initContainers": [{"name": "proxy"}]}
    pods = [replica(name, owner="web-abc", **injected) for name in ("web-abc-1", "web-abc-2")]
    return [web(replicas=2, template=served, metadata=recorded("web")), replica_set, *pods]


def test_a_recorded_deployment_makes_no_pods():
    deployment, replica_set, *_ = recording()

    story = World().at(0, *nodes(1), deployment, replica_set)
    story.at(60, web(replicas=9, metadata=recorded("web", version="2"))).run_out()

    assert story.simulated() == []


def test_the_same_manifest_over_a_recorded_deployment_only_scales_it_with_clones():
    story = World().at(0, *nodes(1), *recording())

    story.at(60, web(replicas=3, template={"cpu": 0.5})).run_out()

    assert story.removed() == []
    assert [each.pod.spec.init_containers[0].name for each in story.ready()] == ["proxy"] * 3


@pytest.mark.parametrize("left_out", [0, 2], ids=["whole", "pods alone"])
def test_a_new_manifest_rolls_a_recorded_deployment(left_out):
    story = World().at(0, *nodes(1), *recording()[left_out:])

    story.at(60, web(image="app:2"))

    assert extremes(story, range(60, 120, 5)) == (3, 2)
    assert story.run_out().images() == ["app:2"] * 2
    assert len(story.pods()) == 2


def test_a_manifest_that_its_pods_resemble_does_not_roll_them():
    story = World().at(0, *nodes(1), *recording()[2:]).at(60, web(replicas=3)).run_out()

    assert (story.removed(), len(story.ready())) == ([], 3)
