import pytest

from tests.standins.support import READY, World, nodes, recorded, replica, rolling, workload
from tests.support.objects import deleted, pod


def web(**spec):
    return workload("StatefulSet", **spec)


def test_each_pod_waits_until_the_one_before_is_ready_and_they_leave_in_reverse():
    story = World().at(0, *nodes(1), web(replicas=3)).at(100, web(replicas=1)).run_out()

    assert story.created() == [("web-0", 0), ("web-1", 10), ("web-2", 20)]
    assert story.removed() == [("web-2", 130), ("web-1", 160)]


def test_a_pod_that_fits_nowhere_holds_up_the_rest():
    story = World().at(0, *nodes(1), web(replicas=4, template={"cpu": "3"})).run_out()

    assert story.created() == [("web-0", 0), ("web-1", 10)]


def test_parallel_pods_come_and_go_together_from_the_first_ordinal():
    parallel = {"podManagementPolicy": "Parallel", "ordinals": {"start": 5}}

    story = World().at(0, *nodes(1), web(replicas=3, **parallel)).at(100, web(replicas=1, **parallel))

    assert story.created() == [("web-5", 0), ("web-6", 0), ("web-7", 0)]
    assert sorted(story.run_out().removed()) == [("web-6", 130), ("web-7", 130)]
    assert story.pod("web-5").shape.labels["apps.kubernetes.io/pod-index"] == "5"


def test_a_rollout_goes_one_pod_at_a_time_from_the_last():
    story = World().at(0, *nodes(1), web(replicas=3)).at(100, web(replicas=3, image="app:2")).run_out()

    assert story.created()[3:] == [("web-2", 130), ("web-1", 170), ("web-0", 210)]
    assert story.images() == ["app:2"] * 3


def test_pods_below_the_partition_keep_the_old_template_even_when_made_again():
    story = World().at(0, *nodes(1), web(replicas=3))

    story.at(100, web(replicas=3, image="app:2", updateStrategy=rolling(partition=2)))
    story.at(300, deleted(pod("web-0"))).run_out()

    assert story.created()[3:] == [("web-2", 130), ("web-0", 300)]
    assert story.images() == ["app:1", "app:1", "app:2"]


def test_on_delete_updates_only_the_pods_that_are_deleted():
    story = World().at(0, *nodes(1), web(replicas=2))

    story.at(100, web(replicas=2, image="app:2", updateStrategy={"type": "OnDelete"}))

    assert story.at(300).images() == ["app:1", "app:1"]
    assert story.at(400, deleted(pod("web-0"))).images() == ["app:1", "app:2"]


def test_a_name_comes_back_but_never_a_uid():
    story = World().at(0, *nodes(1), web())
    uids = {story.pod("web-0").uid}

    for hour in range(1, 6):
        uids.add(story.at(hour * 3600, deleted(pod("web-0"))).pod("web-0").uid)

    assert len(uids) == 6


def test_a_manifest_rolls_a_recorded_set_only_if_its_template_differs():
    pods = [replica(name, "StatefulSet") for name in ("web-0", "web-1")]
    story = World().at(0, *nodes(1), web(replicas=2, metadata=recorded("web")), *pods)

    assert story.at(60, web(replicas=3)).at(200).created() == [("web-2", 60)]
    assert story.at(300, web(replicas=3, image="app:2")).run_out().images() == ["app:2"] * 3


@pytest.mark.parametrize(("cpu", "removed"), [("1", []), ("2", [("web-0", 30)])])
def test_with_no_recorded_set_to_compare_the_pod_itself_tells_whether_to_roll(cpu, removed):
    live = replica("web-0", "StatefulSet", cpu="1000m", memory="1Gi")

    story = World().at(0, *nodes(1), live, web(template={"cpu": cpu})).run_out()

    assert story.removed() == removed


@pytest.mark.parametrize(("unhealthy", "removed"), [({2}, ["web-2", "web-1"]), ({1, 2}, [])])
def test_scaling_down_waits_while_two_of_the_pods_to_go_are_unhealthy(unhealthy, removed):
    failing = {"phase": "Running", "conditions": [{"type": "Ready", "status": "False"}]}
    pods = [replica(f"web-{n}", "StatefulSet", status=failing if n in unhealthy else READY) for n in range(3)]

    story = World().at(0, *nodes(1), *pods, web(replicas=1)).run_out()

    assert [name for name, _ in story.removed()] == removed


def test_pods_that_are_lost_together_come_back_in_order():
    story = World().at(0, *nodes(1), web(replicas=3))

    story.at(100, deleted(pod("web-2")), deleted(pod("web-0"))).run_out()

    assert story.created()[3:] == [("web-0", 100), ("web-2", 110)]
