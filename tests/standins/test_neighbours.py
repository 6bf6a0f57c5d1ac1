"""What other parts of berth count on the stand-ins for."""

from berth.standins import StandIns
from tests.standins.support import workload
from tests.support.objects import node, pod
from tests.support.story import Story


def test_under_a_descheduler_policy_a_recorded_pod_starts_once_berth_has_bound_it():
    story = Story(world=StandIns, descheduler={"profiles": []})
    story.at(0, node("n1"), pod("p", status={"phase": "Pending"})).run_out()
    assert story.pod("p").pod.status.phase == "Running"


def test_first_names_do_not_depend_on_how_many_records_came_before():
    def names(idle_seconds):
        story = Story()
        for second in range(idle_seconds):
            story.at(second)
        story.at(idle_seconds, workload("ReplicaSet", replicas=2))
        return [event.object.key for event in StandIns(story.cluster).events()]

    assert len(names(0)) == 2
    assert names(0) == names(7)
