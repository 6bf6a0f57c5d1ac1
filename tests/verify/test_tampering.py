"""A journal that has been changed fails at the record that was changed."""

import random
from contextlib import suppress
from itertools import pairwise

import pytest

from berth.model.errors import BrokenJournalError
from berth.model.records import BaseDecision, Refused
from tests.simulator.simulation import Simulation
from tests.support.objects import node, pod
from tests.support.story import Story
from tests.verify.journals import by_another_version, documents_of, first, report_on, small_story, without


@pytest.fixture
def journal():
    return documents_of(small_story().journal)


def fails_at(documents, record, *words):
    fault = report_on(documents).fault
    assert fault.seq == record["seq"]
    assert all(word in fault.problem for word in words), fault.problem


def decisions_in(documents):
    return [each for each in documents if "service" in each and "number" in each]


def test_a_replay_passes(journal):
    report = report_on(journal)
    assert (report.fault, report.unchecked) == (None, [])
    assert (report.records, report.bindings, report.proposals_rerun) == (len(journal), 3, 6)


def test_a_binding_moved_to_another_node(journal):
    bound = first(journal, "Bound")
    chosen, bound["node"] = bound["node"], {"n1": "n2", "n2": "n1"}[bound["node"]]
    fails_at(journal, bound, f"Bound default/a on {bound['node']}", f"decides Bound default/a on {chosen}")


@pytest.mark.parametrize(
    ("kind", "change", "words"),
    [
        ("Unschedulable", {"message": "no"}, "`message` 0/2 nodes are available"),
        ("Requeued", {"cause": 1}, "`cause`"),
        ("Nominated", {"victims": []}, "`victims`"),
        ("Evicted", {"reason": "Spite"}, "`reason` Preemption, not Spite"),
        ("Bound", {"unchecked": ["cpu"]}, "`unchecked`"),
        ("Bound", {"reserved": True}, "no such Reserved"),
        ("Bound", {"advisory": True}, "advisory"),
        ("Bound", {"epoch": 1}, "epoch 1"),
        ("Bound", {"number": 7}, "where proposal 1 belongs"),
        ("Bound", {"basis": 999}, "its basis, 999"),
        ("Bound", {"basis": 8}, "basis"),
        ("Bound", {"service": None}, "names no service"),
        ("Bound", {"service": "hints"}, "epoch"),
        ("Bound", {"time": "2025-01-01T00:00:00Z"}, "time"),
        ("Bound", {"time": None}, "no time"),
        ("Requeued", {"time": "2026-01-01T00:00:21Z"}, "time"),
        ("Evicted", {"basis": 3}, "rest of its proposal"),
        ("Bound", {"node": 5}, "not a record"),
        ("SyncEnded", {"source": "nobody"}, "does not follow"),
    ],
)
def test_an_altered_field(journal, kind, change, words):
    altered = first(journal, kind)
    altered |= change
    fails_at(journal, altered, words)


def test_each_decision_that_is_cut_out_is_named(journal):
    for cut in decisions_in(journal):
        for tampered in ([each for each in journal if each is not cut], without(journal, cut)):
            fails_at(tampered, cut, cut["type"], cut["pod"])


def test_a_replay_that_lacks_its_last_decisions(journal):
    last = first(journal, "Unschedulable", pod="default/urgent")
    fails_at(journal[: last["seq"] - 1], last, "missing", "default/urgent")


@pytest.mark.parametrize("renumbered", [(), ("seq",), ("seq", "basis", "number")])
def test_two_decisions_swapped(journal, renumbered):
    a, b = first(journal, "Bound", pod="default/a"), first(journal, "Bound", pod="default/b")
    journal[a["seq"] - 1] = b | {field: a[field] for field in renumbered}
    journal[b["seq"] - 1] = a | {field: b[field] for field in renumbered}
    fails_at(journal, a, "default/a", "default/b")


def test_a_missing_first_record(journal):
    fails_at(journal[1:], journal[0], "missing")


def test_an_altered_event_shows_in_the_decisions_that_rest_on_it(journal):
    first(journal, "Applied")["object"]["status"]["allocatable"]["cpu"] = "64"
    assert report_on(journal).fault


def test_of_two_faults_the_first_is_named(journal):
    early, late = first(journal, "Requeued"), first(journal, "Evicted")
    early["plugin"] = "Other"
    journal.remove(late)
    fails_at(journal, early)


def test_advice_passes_only_with_its_flag():
    journal = documents_of(small_story(settings={"advisory": ["Evicted"]}).journal)
    assert not report_on(journal).fault
    advice = first(journal, "Evicted")
    del advice["advisory"]
    fails_at(journal, advice, "advisory")
    fails_at(by_another_version(journal), advice, "the config makes it advisory")


class TestWithoutTheServices:
    def test_another_versions_epochs_are_unchecked(self, journal):
        first(journal, "Unschedulable")["message"] = "as that version put it"
        report = report_on(by_another_version(journal))
        assert (report.fault, report.proposals_rerun) == (None, 0)
        unchecked = {each.service: each.proposals for each in report.unchecked}
        assert unchecked == {"lifecycle": 0, "hints": 1, "scheduler": 5, "descheduler": 0}

    def test_an_overcommitted_node(self, journal):
        a, b = first(journal, "Bound", pod="default/a"), first(journal, "Bound", pod="default/b")
        b["node"] = a["node"]
        fails_at(by_another_version(journal), b, "overcommits", "4000m of 2000m cpu")

    def test_a_resource_that_the_profile_ignores_may_be_overcommitted(self):
        fit = {"name": "NodeResourcesFit", "args": {"ignoredResources": ["example.test/seat"]}}
        story = Story(scheduler={"profiles": [{"pluginConfig": [fit]}]})
        story.at(0, node("n1"), pod("a", requests={"example.test/seat": "1"}))
        report = report_on(story.journal)
        assert (report.fault, report.bindings) == (None, 1)

    @pytest.mark.parametrize("placed_by", ["Bound", "Applied"])
    def test_a_pod_bound_twice(self, placed_by):
        story = Story().at(0, node("n1"), pod("Applied", on="n1"), pod("Bound"), pod("other"))
        journal = by_another_version(documents_of(story.journal))
        again = first(journal, "Bound", pod="default/other")
        again |= {"pod": f"default/{placed_by}", "uid": story.pod(placed_by).uid}
        fails_at(journal, again, "bound twice")

    def test_a_pod_may_be_bound_again_after_an_undo(self):
        story = Story().at(0, node("n1"), pod("a"))
        story.at(1, {"type": "UNDO", "seq": story.pod("a").bound_seq}).at(5)
        journal = documents_of(story.journal)
        assert (report_on(journal).fault, report_on(journal).bindings) == (None, 2)
        undone = first(journal, "Undone")
        undone["undoes"] -= 1
        fails_at(journal, undone, "not the pod's binding")


@pytest.fixture(scope="module")
def live_journals():
    """With late verdicts, refusals, restarts and zombies. The simulator has seen them pass."""
    runs = [Simulation(seed).run() for seed in range(16)]
    return [run.log.journal for run in runs if not run.report.reservations_ended and not run.report.unchecked]


@pytest.mark.usefixtures("calm_plugin")
class TestLive:
    def test_any_altered_decision_is_found_at_its_own_record(self, live_journals):
        dice = random.Random(0)
        for records in live_journals:
            for decision in dice.sample([each for each in records if isinstance(each, BaseDecision)], 3):
                journal = documents_of(records)
                altered = journal[decision.seq - 1]
                altered["uid" if "uid" in altered else "node"] += "x"
                fails_at(journal, altered)

    def test_a_decision_removed_from_the_middle_of_an_epoch_and_renumbered(self, live_journals):
        tried = 0
        for records in live_journals:
            journal = documents_of(records)
            bound = [each for each in journal if each["type"] == "Bound"]
            for cut, following in pairwise(bound):
                # Had the pod changed in between, the rest could be a true history of a slower scheduler.
                between = journal[cut["basis"] : following["basis"]]
                undisturbed = not any(each["type"] in ("Applied", "Deleted", "Undone") for each in between)
                if undisturbed and cut["epoch"] == following["epoch"]:
                    tried += 1
                    assert report_on(without(journal, cut)).fault
                    break
        assert tried > 2

    def test_no_mix_up_of_fields_ends_in_a_traceback(self, live_journals):
        dice, faults = random.Random(0), 0
        for records in live_journals * 4:
            journal = documents_of(records)
            altered = dice.choice([each for each in journal if each["type"] not in ("Tick", "Checkpoint")])
            field = dice.choice([name for name in altered if name != "type"])
            altered[field] = dice.choice([each[field] for each in journal if field in each])
            with suppress(BrokenJournalError):
                faults += bool(report_on(journal).fault)
        assert faults > 5

    def test_an_altered_refusal(self, live_journals):
        refusals = [
            (records, each.seq)
            for records in live_journals
            for each in records
            if isinstance(each, Refused)
            and each.proposal.service == "scheduler"
            and each.reason[:4] == "the "
        ]
        assert len(refusals) >= 3
        for records, seq in refusals[:3]:
            journal = documents_of(records)
            journal[seq - 1]["reason"] = "it felt like it"
            fails_at(journal, journal[seq - 1], "admission refuses it because the ")
            journal = documents_of(records)
            journal[seq - 1]["proposal"]["decisions"][0]["uid"] = "another"
            fails_at(journal, journal[seq - 1], "decides")
