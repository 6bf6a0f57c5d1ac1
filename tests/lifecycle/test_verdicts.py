"""Late verdicts, refusals, undone decisions and advice."""

from berth.model.node import NOT_READY
from berth.model.records import Evicted, Refused, Tainted, Untainted
from tests.lifecycle.harness import DOWN, Live, Replayed, zoned
from tests.support.objects import lease, pod, taint

EVERYTHING = ["Tainted", "Untainted", "Evicted"]
X = taint("x", "NoExecute")


def undo(record):
    return {"type": "UNDO", "seq": record.seq}


def test_nothing_is_proposed_twice_while_it_is_unanswered():
    down, web = zoned("a0", conditions=DOWN, taints=[X]), pod("web", on="a0")
    live = Live(down, zoned("b0"), web, delay=5)
    for second in range(1, 30):
        live.run_to(second).send(down, web)
    assert live.lines() == ["5 a0 +not-ready:NoSchedule", "5 a0 evict web", "10 a0 +not-ready:NoExecute"]
    assert len(live.proposals) == 3


def test_a_heartbeat_overtakes_a_taint_and_what_fell_with_it_is_proposed_again():
    live = Live(*map(zoned, ["a0", "b0", "c0"]), lease("a0"), lease("b0"), delay=3).run_to(52)
    live.send(lease("a0")).run_to(70)
    assert [each.reason for each in live.records(Refused)] == [
        "the node has been heard from",
        "it rests on a refused proposal",
    ]
    assert live.lines() == ["57 b0 +unreachable:NoSchedule", "60 b0 +unreachable:NoExecute"]


def test_a_heartbeat_overtakes_an_eviction():
    live = Live(zoned("a0"), zoned("b0"), lease("a0"), pod("web", on="a0"), delay=3).run_to(357)
    assert isinstance(live.proposals[-1].decisions[0], Evicted)
    live.alive = ["a0"]
    assert live.send(lease("a0")).run_to(400).lines("evict") == []
    assert live.records(Refused)[0].reason == "the node has been heard from"


def test_a_refusal_for_a_heartbeat_that_no_tick_has_brought_yet_does_not_spin():
    live = Live(zoned("a0"), lease("a0")).run_to(50)
    live.admission.tick()
    live.send(lease("a0")).decide().run_to(60)
    assert (len(live.proposals), live.lines()) == (1, [])


def test_a_refused_taint_gives_its_zone_the_turn_back():
    live = Live(*map(zoned, ["a0", "a1", "b0"]), lease("a0"), lease("a1"), delay=2).run_to(53)
    assert live.send(lease("a0")).run_to(70).lines("NoExecute") == ["56 a1 +unreachable:NoExecute"]


def test_no_pod_is_evicted_while_its_nodes_recovery_awaits_a_verdict():
    live = Live(zoned("a0", conditions=DOWN), zoned("b0"), pod("web", on="a0"), delay=5).run_to(308)
    assert live.send(zoned("a0")).run_to(330).lines("evict") == []


def test_an_undone_taint_is_tried_again_a_minute_later():
    story = Replayed().at(0, zoned("a0", conditions=DOWN), zoned("b0"))
    story.at(5, undo(story.records(Tainted)[-1])).at(100)
    assert story.lines("NoExecute") == ["0 a0 +not-ready:NoExecute", "65 a0 +not-ready:NoExecute"]


def test_a_node_still_loses_taints_meanwhile():
    story = Replayed().at(0, zoned("a0", conditions=DOWN), zoned("b0"))
    story.at(5, undo(story.records(Tainted)[0])).at(10, zoned("a0")).at(100)
    assert story.lines()[2:] == ["10 a0 -not-ready:NoExecute"]


def test_an_undone_eviction_is_tried_again_but_keeps_no_replay_going():
    story = Replayed().at(0, zoned("a0", taints=[X]), pod("web", on="a0"))
    story.at(5, undo(story.records(Evicted)[-1])).at(70, undo(story.records(Evicted)[-1]))
    story.at(80, undo(story.records(Evicted)[-1])).run_out()
    assert story.lines() == ["0 a0 evict web", "65 a0 evict web"]


def fail_and_recover(story):
    story.at(0, *map(zoned, ["a0", "a1", "b0"]), pod("web", on="a1"), lease("a0"), lease("a1"))
    story.at(200, zoned("a1", conditions=DOWN), lease("a1")).at(400, pod("web", on="a1"), zoned("a1"))
    return story.beat(500, 600, "a0", "a1").run_out()


def test_advice_is_what_would_have_been_done_and_changes_nothing():
    advised = fail_and_recover(Replayed(advisory=EVERYTHING))
    assert advised.lines() == fail_and_recover(Replayed()).lines()
    assert advised.lines("evict") == ["360 a1 evict web"]
    assert all(each.advisory for each in advised.records(Tainted | Untainted | Evicted))
    assert not advised.pod("web").terminating


def test_what_follows_from_an_advised_taint_is_only_advice():
    story = fail_and_recover(Replayed(advisory=["Tainted"]))
    assert story.lines() == fail_and_recover(Replayed()).lines()
    assert all(each.advisory for each in story.records(Untainted | Evicted))


def test_a_real_taint_still_evicts_after_advice():
    story = Replayed(advisory=["Tainted"]).at(
        0, zoned("a0", conditions=DOWN), zoned("b0"), pod("web", on="a0")
    )
    story.at(400, zoned("a0", conditions=DOWN, taints=[X])).run_out()
    assert [each.advisory for each in story.records(Evicted)] == [True, False]


def test_removing_a_stale_taint_is_advised_once_each_time_it_appears():
    stale = zoned("a0", taints=[taint(NOT_READY)])
    story = Replayed(advisory=EVERYTHING).at(0, stale).at(1, stale).at(2, zoned("a0")).at(3, stale)
    assert story.lines() == ["0 a0 -not-ready:NoSchedule", "3 a0 -not-ready:NoSchedule"]
