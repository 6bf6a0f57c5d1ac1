"""Users' plugins are run again if they are pure, and never if they are not."""

import pytest

from berth.model.errors import BadInputError
from berth.plugins import Plugin, Rejection
from tests.support.objects import node, pod
from tests.support.story import Story
from tests.verify.journals import documents_of, first, report_on


def test_impure_plugins_do_not_run_again_but_their_outcomes_need_a_reservation(offer):
    calls = []

    class Attacher(Plugin):
        def pre_bind(self, pod, node):
            calls.append(pod.key)
            return Rejection("no disk") if pod.key == "default/b" else None

    story = Story(scheduler=offer(Attacher)).at(0, node("n1"), node("n2"), pod("a"), pod("b"))
    calls.clear()
    report = report_on(story.journal)
    assert (report.fault, report.reservations_ended, calls) == (None, 2, [])

    for kind, field in (("Bound", "node"), ("Unschedulable", "released")):
        journal = documents_of(story.journal)
        outcome = first(journal, kind)
        outcome[field] = {"n1": "n2", "n2": "n1"}[outcome[field]]
        assert report_on(journal).fault.seq == outcome["seq"]


def test_a_plugin_that_now_decides_otherwise_fails_the_check(offer):
    class Picky(Plugin):
        favourite = "n1"

        def filter_node(self, pod, node, neighbours):
            return None if node.name == self.favourite else Rejection("not my favourite")

    journal = Story(scheduler=offer(Picky)).at(0, node("n1"), node("n2"), pod("a")).journal
    assert not report_on(journal).fault
    Picky.favourite = "n2"
    assert "decides Bound default/a on n2" in report_on(journal).fault.problem


def test_a_plugin_that_is_not_installed_is_no_fault_of_the_journal():
    journal = documents_of(Story().at(0, node("n1")).journal)
    profile = {"plugins": {"multiPoint": {"enabled": [{"name": "Elsewhere"}]}}}
    first(journal, "Configured")["config"]["scheduler"] = {"profiles": [profile]}
    with pytest.raises(BadInputError, match="no installed package offers it"):
        report_on(journal)
