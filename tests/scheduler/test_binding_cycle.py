"""Reserve, Permit, PreBind, PostBind and Unreserve."""

import asyncio

import pytest

from berth.model.records import Bound, Failed, Refused, Requeued, Reserved, Started, Unschedulable
from berth.plugins import Plugin, Rejection, Wait
from berth.scheduler import Scheduler
from tests.support.lagging import Lagging
from tests.support.objects import deleted, node, pod
from tests.support.story import Story, seconds_of


def injector(calls, *, fail_at=(), reject_at=()):
    def step(name):
        calls.append(name)
        if name in fail_at:
            raise RuntimeError("injected")
        return Rejection("were refused") if name in reject_at else None

    class Injector(Plugin):
        def reserve(self, pod, node):
            return step("reserve")

        def unreserve(self, pod, node):
            step("unreserve")

        def permit(self, pod, node):
            return step("permit")

        async def pre_bind(self, pod, node):
            await asyncio.sleep(0)
            return step("pre_bind")

        def post_bind(self, pod, node):
            step("post_bind")

    return Injector


def one_pod(config):
    return Story(scheduler=config).at(0, node("a"), node("b"), pod("p"))


def test_a_success_runs_each_step_once_and_never_unreserves(offer):
    calls = []
    story = one_pod(offer(injector(calls))).at(5, deleted(pod("p")))
    assert len(story.records(Bound)) == 1
    assert calls == ["reserve", "permit", "pre_bind", "post_bind"]


@pytest.mark.parametrize("step", ["reserve", "permit", "pre_bind"])
@pytest.mark.parametrize("also_rejects", [False, True])
def test_an_error_fails_the_pod_and_is_retried_through_backoff(offer, step, also_rejects):
    calls = []
    story = one_pod(offer(injector(calls, fail_at=[step], reject_at=[step] * also_rejects))).at(40)
    failures = story.records(Failed)
    assert [seconds_of(each) for each in failures] == [0, 1, 3, 7, 15, 25, 35]
    assert failures[0].plugin == "Injector"
    assert "RuntimeError: injected" in failures[0].message
    assert calls.count(step) == calls.count("unreserve") == len(failures)
    assert not story.records(Bound | Unschedulable)
    assert not story.cluster.occupancy


@pytest.mark.parametrize("step", ["reserve", "permit", "pre_bind"])
def test_a_rejection_parks_the_pod_until_something_changes(offer, step):
    calls, rejecting = [], [step]
    story = one_pod(offer(injector(calls, reject_at=rejecting))).at(40)
    [parked] = story.records(Unschedulable)
    assert (parked.plugins, parked.message) == (("Injector",), "0/2 nodes are available: 1 were refused.")
    assert calls.count(step) == calls.count("unreserve") == 1
    assert not story.records(Failed)

    rejecting.clear()
    story.at(41, node("c"))
    assert story.node_of("p")
    assert calls.count("unreserve") == 1


def test_retries_do_not_keep_a_replay_going(offer):
    story = one_pod(offer(injector([], fail_at=["pre_bind"]))).run_out()
    assert len(story.records(Failed)) == 1


def test_errors_in_unreserve_and_post_bind_change_nothing(offer):
    assert one_pod(offer(injector([], fail_at=["post_bind"]))).node_of("p")
    assert one_pod(offer(injector([], fail_at=["unreserve"], reject_at=["permit"]))).records(Unschedulable)


def test_every_reserve_plugin_is_unreserved_in_reverse(offer):
    calls = []

    def reserver(name, answer):
        methods = {"reserve": lambda *_: answer, "unreserve": lambda *_: calls.append(name)}
        return type(name, (Plugin,), methods)

    one_pod(offer(reserver("First", None), reserver("Second", Rejection("no")), reserver("Third", None)))
    assert calls == ["Third", "Second", "First"]


def test_an_undone_binding_is_unreserved_and_tried_again(offer):
    calls = []
    story = one_pod(offer(injector(calls)))
    story.at(5, {"type": "UNDO", "seq": story.records(Bound)[0].seq, "reason": "409"}).at(10)
    assert [seconds_of(each) for each in story.records(Bound)] == [0, 6]
    assert calls.count("unreserve") == 1


class Pairs(Plugin):
    """Lets pods through two at a time."""

    def permit(self, pod, node):
        for waiting in self.handle.waiting.values():
            if waiting.deadlines:
                waiting.allow(self)
                return None
        return Wait(30)

    def could_help(self, pod, change):
        return False


def test_a_waiting_pod_holds_its_room_until_another_allows_it(offer):
    story = Story(scheduler=offer(Pairs)).at(0, node("a", cpu="4"), pod("first", cpu="3"))
    story.at(1, pod("large", cpu="3"))
    assert story.pod("first").standing == "reserved"
    assert story.pod("large").standing == "parked"
    story.at(10, pod("second", cpu="1"))
    assert {each.pod: seconds_of(each) for each in story.records(Bound)} == {
        "default/first": 10,
        "default/second": 10,
    }


def test_a_time_out_frees_the_room_for_a_pod_that_was_parked(offer):
    story = Story(scheduler=offer(Pairs)).at(0, node("a", cpu="4"), pod("first", cpu="3"))
    story.at(1, pod("large", cpu="3")).at(31)
    [timed_out] = story.records(Unschedulable, "first")
    assert (seconds_of(timed_out), timed_out.released) == (30, "a")
    assert "timeout" in timed_out.message
    assert story.records(Requeued, "large")[0].cause == timed_out.seq
    assert story.pod("large").standing == "reserved"


def test_a_replay_ends_though_time_outs_keep_waking_each_other(offer):
    class Never(Plugin):
        def permit(self, pod, node):
            return Wait(30)

    story = Story(scheduler=offer(Never)).at(0, node("a"), pod("one", cpu="3"), pod("two", cpu="3")).run_out()
    assert {each.pod for each in story.records(Reserved)} == {"default/one", "default/two"}
    assert not story.records(Bound)


def test_a_waiting_pod_that_is_deleted_is_unreserved(offer):
    calls = []
    config = offer(Pairs, injector(calls))
    Story(scheduler=config).at(0, node("a"), pod("p")).at(1, deleted(pod("p"))).at(60)
    assert calls == ["reserve", "permit", "unreserve"]


def test_a_node_that_changes_during_the_wait_is_judged_again(offer):
    story = Story(scheduler=offer(Pairs)).at(0, node("a"), pod("first"))
    story.at(1, node("a", unschedulable=True), node("b")).at(2, pod("second"))
    assert [each.reason for each in story.records(Refused)] == ["the node has changed"]
    assert story.node_of("first") == "b"


def test_a_new_scheduler_releases_its_predecessors_reservations(offer):
    run = Lagging([Scheduler], scheduler=offer(Pairs))
    run.admit(node("a"), pod("p"))
    run.settle()
    assert run.cluster.pods["default/p"].standing == "reserved"
    run.admission.judge(Started("scheduler", "next", "0", run.cluster.epochs["scheduler"].seq))
    assert run.cluster.pods["default/p"].standing == "queued"
    assert not run.cluster.occupancy
