"""Proposals are judged against what has happened since their basis."""

import pytest
from msgspec.structs import replace

from berth.admission import undo
from berth.model.records import Bound, Configured, Nominated, Refused, Started, Undone
from berth.scheduler import Scheduler, service
from tests.support.lagging import Lagging
from tests.support.objects import deleted, node, pod, taint
from tests.support.story import config_of


def proposing(*pods):
    run = Lagging([Scheduler])
    run.admit(node("a"), *(pods or [pod("p", cpu="3")]))
    run.read("scheduler")
    run.propose("scheduler")
    return run


CONFLICTS = {
    "the pod is gone": deleted(pod("p")),
    "the pod is placed": pod("p", cpu="3", on="elsewhere"),
    "the pod has changed": pod("p", cpu="2"),
    "the pod is terminating": pod("p", cpu="3", metadata={"deletionTimestamp": "2026-01-01T00:00:00Z"}),
    "the node is gone": deleted(node("a")),
    "the node is short of cpu": pod("other", cpu="2", on="a"),
}
NODE_CHANGES = [node("a", labels={"x": "y"}), node("a", taints=[taint("x")]), node("a", unschedulable=True)]


@pytest.mark.parametrize(
    ("reason", "event"), [*CONFLICTS.items(), *(("the node has changed", each) for each in NODE_CHANGES)]
)
def test_a_binding_is_refused(reason, event):
    run = proposing()
    run.admit(event)
    run.deliver("scheduler")
    assert [each.reason for each in run.records(Refused)] == [reason]
    assert not run.records(Bound)


@pytest.mark.parametrize(
    "event",
    [node("a"), pod("p", cpu="3", status={"phase": "Pending"}), pod("other", memory="99Gi", on="a")],
    ids=["the node again", "the pod's status", "a shortage of what it does not request"],
)
def test_a_harmless_change_refuses_nothing(event):
    run = proposing()
    run.admit(event)
    run.deliver("scheduler")
    assert run.records(Bound)


def test_what_rested_on_a_refused_binding_is_refused_and_decided_again():
    run = proposing(pod("p", cpu="3"), pod("q", cpu="3"), pod("r", cpu="1"))
    run.admit(deleted(pod("p")))
    run.deliver("scheduler", 1)
    run.read("scheduler")
    run.propose("scheduler")
    run.settle()
    assert [each.reason for each in run.records(Refused)] == [
        "the pod is gone",
        *["it rests on a refused proposal"] * 2,
    ]
    assert [each.pod for each in run.records(Bound)] == ["default/q", "default/r"]


def test_the_scheduler_runs_only_so_far_ahead(monkeypatch):
    monkeypatch.setattr(service, "MAX_UNANSWERED", 2)
    run = proposing(*(pod(f"p{n}") for n in range(5)))
    assert len(run.in_flight["scheduler"]) == 2
    run.settle()
    assert len(run.records(Bound)) == 5


def test_a_repeat_is_dropped_and_a_gap_ends_the_epoch():
    run = proposing(pod("p"), pod("q"), pod("r"))
    first, second, third = run.in_flight["scheduler"]
    for proposal in (first, first, third, second):
        run.admission.judge(proposal)
    run.admission.checkpoint({})
    run.read("scheduler")
    assert [each.pod for each in run.records(Bound)] == ["default/p"]
    assert run.services["scheduler"].deposed
    assert run.cluster.skipped == {"repeated proposal": 1, "stale proposal": 1}


def test_a_zombie_writes_nothing():
    run = proposing()
    epoch = run.cluster.epochs["scheduler"].seq
    run.admission.judge(Started("scheduler", "successor", "0", epoch))
    length = len(run.journal)
    run.admission.judge(Started("scheduler", "late rival", "0", epoch))
    run.deliver("scheduler")
    assert len(run.journal) == length


def test_only_a_new_config_is_journaled_and_it_ends_every_epoch():
    run = proposing()
    run.admission.start("same", run.cluster.config)
    assert not run.cluster.epochs["scheduler"].ended
    run.admission.start("changed", config_of(scheduler={"podMaxBackoffSeconds": 20}))
    assert len(run.records(Configured)) == 2
    assert run.cluster.epochs["scheduler"].ended


def test_decisions_that_cannot_stand_together_are_refused():
    run = proposing()
    [proposal] = run.in_flight["scheduler"]
    [bound] = proposal.decisions
    for number, decisions in enumerate(
        [(), (bound, bound), (Nominated(bound.pod, bound.uid, "a", ()),)], start=1
    ):
        run.admission.judge(replace(proposal, number=number, decisions=decisions))
    assert [each.reason for each in run.records(Refused)] == ["it is malformed"] * 3


@pytest.mark.parametrize("slack", [0, 1000])
def test_an_undo_finds_decisions_from_before_and_after_the_first_undo(monkeypatch, slack):
    monkeypatch.setattr(undo, "SLACK", slack)
    run = proposing(pod("p"), pod("q"))
    for _ in range(10):
        run.settle()
        run.admit(*({"type": "UNDO", "seq": each.seq} for each in run.records(Bound)))
    assert [each.undoes for each in run.records(Undone)] == [each.seq for each in run.records(Bound)]
    assert len(run.records(Undone)) == 20


def test_a_binding_is_undone_once_and_not_after_the_cluster_confirms_it():
    run = proposing()
    run.settle()
    event = {"type": "UNDO", "seq": run.records(Bound)[0].seq}
    run.admit(event, event)
    assert not run.cluster.occupancy
    run.settle()
    run.admit(pod("p", cpu="3", on="a"), {"type": "UNDO", "seq": run.records(Bound)[1].seq})
    assert len(run.records(Undone)) == 1
