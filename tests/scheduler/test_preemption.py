from berth.hints import Hints
from berth.model.records import Bound, Evicted, Nominated, Refused, Unschedulable
from berth.scheduler import Scheduler
from berth.standins import StandIns
from tests.support.lagging import Lagging
from tests.support.objects import deleted, make, node, pod
from tests.support.story import Story, seconds_of


def preempting(**options):
    story = Story(**options).at(0, node("a", cpu="4"), pod("victim", cpu="2", on="a"))
    return story.at(1, pod("preemptor", cpu="3", priority=10))


def test_one_proposal_parks_nominates_and_evicts():
    story = preempting(world=StandIns).run_out()
    parked, nominated, evicted = story.records(Unschedulable | Nominated | Evicted)
    assert parked.number == nominated.number == evicted.number
    assert (nominated.node, nominated.victims) == ("a", ("default/victim",))
    assert (evicted.reason, evicted.preemptor) == ("Preemption", "default/preemptor")
    assert [seconds_of(each) for each in story.records(Bound)] == [31]


def test_room_is_held_from_lesser_pods():
    story = preempting().at(2, pod("lesser", cpu="1500m")).at(30, deleted(pod("victim")))
    assert (story.node_of("preemptor"), story.node_of("lesser")) == ("a", None)


def test_held_room_is_freed_when_the_nominee_is_deleted():
    story = preempting().at(2, pod("lesser", cpu="1500m")).at(10, deleted(pod("preemptor")))
    assert story.node_of("lesser") == "a"


def test_the_nomination_is_cleared_once_a_more_important_pod_takes_the_room():
    story = preempting().at(2, pod("vip", cpu="1500m", priority=100))
    assert story.node_of("vip") == "a"
    story.at(30, deleted(pod("victim")))
    assert (story.pod("preemptor").standing, story.pod("preemptor").nominated) == ("parked", "")
    assert story.at(31, pod("lesser", cpu="2")).node_of("lesser") == "a"


def test_a_more_important_preemptor_displaces_the_nominee_which_looks_elsewhere():
    story = Story().at(
        0, node("a"), node("b"), pod("a1", cpu="4", on="a"), pod("b1", cpu="4", on="b", priority=1)
    )
    story.at(1, pod("first", cpu="4", priority=10)).at(5, pod("vip", cpu="4", priority=100))
    assert [(each.pod, each.node) for each in story.records(Nominated)] == [
        ("default/first", "a"),
        ("default/vip", "a"),
        ("default/first", "b"),
    ]
    assert [each.pod for each in story.records(Evicted)] == ["default/a1", "default/b1"]


def test_nobody_more_is_evicted_while_victims_terminate():
    story = Story().at(0, node("a"), pod("x", cpu="2", on="a"), pod("y", cpu="2", on="a"))
    story.at(1, pod("p", cpu="4", priority=10)).at(2, node("b"), pod("z", cpu="4", on="b")).at(
        10, deleted(pod("x"))
    )
    assert {each.pod for each in story.records(Evicted)} == {"default/x", "default/y"}
    assert "terminating pod on the nominated node" in story.records(Unschedulable)[-1].message
    assert story.at(30, deleted(pod("y"))).node_of("p") == "a"


def test_a_class_that_never_preempts():
    polite = make("PriorityClass", "polite", "scheduling.k8s.io/v1", value=10, preemptionPolicy="Never")
    story = Story().at(
        0, polite, node("a"), pod("low", cpu="4", on="a"), pod("p", cpu="1", priorityClassName="polite")
    )
    assert story.records(Unschedulable)[0].message == (
        "0/1 nodes are available: 1 Insufficient cpu. preemption: not eligible due to preemptionPolicy=Never."
    )
    assert not story.records(Evicted)


def test_the_message_says_why_preemption_fails_on_each_node():
    nodes = [node("peer"), node("small", cpu="1"), node("tight")]
    pods = [
        pod("a", cpu="4", on="peer", priority=5),
        pod("b", cpu="3", on="tight", priority=5),
        pod("c", on="tight"),
    ]
    story = Story().at(0, *nodes, *pods, pod("p", cpu="2", priority=5))
    assert story.records(Unschedulable)[0].message == (
        "0/3 nodes are available: 3 Insufficient cpu. "
        "preemption: 0/3 nodes are available: 1 Insufficient cpu, "
        "1 No preemption victims found for incoming pod, 1 Preemption is not helpful for scheduling."
    )


def test_a_parked_pod_wakes_when_preemption_becomes_possible():
    story = Story().at(0, node("a"), pod("peer", cpu="2", on="a", priority=5), pod("low", cpu="2", on="a"))
    story.at(1, pod("p", cpu="4", priority=5)).at(10, deleted(pod("peer")))
    assert [each.pod for each in story.records(Evicted)] == ["default/low"]


def test_preemptors_reckon_with_each_others_unanswered_proposals():
    run = Lagging([Scheduler])
    run.admit(node("a"), node("b"), pod("a1", cpu="4", on="a"), pod("b1", cpu="4", on="b"))
    run.admit(*(pod(f"p{n}", cpu="4", priority=1) for n in range(3)))
    run.settle()
    assert sorted(each.node for each in run.records(Nominated)) == ["a", "b"]
    assert not run.records(Refused)


def test_a_terminating_victim_that_leaves_before_the_verdict_is_not_waited_for():
    run = Lagging([Scheduler, Hints])
    leaving = pod("leaving", cpu="4", on="a", metadata={"deletionTimestamp": "2026-01-01T00:00:00Z"})
    run.admit(node("a"), leaving, pod("p", cpu="4", priority=1))
    run.read("scheduler")
    run.propose("scheduler")
    run.admit(deleted(leaving))
    run.settle()
    assert run.records(Nominated)
    assert run.cluster.pods["default/p"].node == "a"


def test_nominees_come_to_rest_when_evictions_are_only_advice():
    story = Story(settings={"advisory": ["Evicted"]})
    story.at(0, node("a", cpu="4"), *(pod(f"low-{n}", cpu="1", on="a") for n in range(4)))
    story.at(1, pod("high", cpu="2", priority=100), pod("middle", cpu="2", priority=10))
    story.at(2, deleted(pod("low-0"))).at(600)
    assert seconds_of(story.records(Nominated)[-1]) < 10


def test_a_nominee_does_not_wait_for_a_victim_whose_eviction_was_undone():
    story = preempting()
    story.at(10, {"type": "UNDO", "seq": story.records(Evicted)[0].seq})
    assert [seconds_of(each) for each in story.records(Evicted)] == [1, 10]
