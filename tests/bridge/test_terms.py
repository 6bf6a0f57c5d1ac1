"""Admission fits its config to a bridge's terms."""

import pytest

from berth.admission import Admission
from berth.admission.terms import under_terms
from berth.inputs import journal_input
from berth.model.cluster import Cluster
from berth.model.codec import encode
from berth.model.config import Config, Terms
from berth.model.records import Bound, Configured, Nominated, Proposal, Started
from tests.support.objects import node, pod
from tests.support.story import START, Story, config_of, events_of

TWO_PROFILES = config_of(scheduler={"profiles": [{"schedulerName": "a"}, {"schedulerName": "b"}]})
EVERYTHING = {(kind, "scheduler") for kind in ("Bound", "Nominated", "Evicted")}
TAINTS = {("Tainted", "lifecycle"), ("Untainted", "lifecycle")}
EVICTIONS, DESCHEDULING = {("Evicted", "lifecycle")}, {("Evicted", "descheduler")}
EVERYTHING |= TAINTS | EVICTIONS | DESCHEDULING


def offer(*duties):
    return {"type": "TERMS", "terms": {"schedulerNames": ["berth"], "carriesOut": duties}}


def served(config):
    return [profile.scheduler_name for profile in config.scheduler.profiles]


def advised(config):
    return {each for each in EVERYTHING if config.only_advises(*each)}


class Live:
    def __init__(self):
        self.cluster, self.journal = Cluster(), []
        self.restart()

    def restart(self):
        self.admission = Admission(self.cluster, lambda record, _: self.journal.append(record))
        self.admission.advance(START)
        self.admission.start("test", Config(), live=True)

    def admit(self, *documents):
        for event in events_of(*documents):
            self.admission.admit(event)

    def decide(self, decision):
        self.admission.judge(Started("scheduler", "test", "1"))
        self.admission.judge(Proposal("scheduler", self.cluster.seq, 1, self.cluster.seq, (decision,)))


@pytest.mark.parametrize(
    ("duties", "advice"),
    [
        ((), EVERYTHING),
        (("scheduling",), TAINTS | EVICTIONS | DESCHEDULING),
        (("scheduling", "taints"), EVICTIONS | DESCHEDULING),
        (("scheduling", "evictions", "descheduling"), TAINTS),
    ],
)
def test_what_nobody_carries_out_is_advice(duties, advice):
    assert advised(under_terms(Config(), Terms(("berth",), duties))) == advice


def test_profiles_are_made_only_for_a_config_that_lists_none():
    assert served(under_terms(Config(), Terms(("x", "y"), ("scheduling",)))) == ["x", "y"]
    assert served(under_terms(TWO_PROFILES, Terms(("b",), ("scheduling",)))) == ["b"]
    assert served(under_terms(TWO_PROFILES, Terms(("b",)))) == ["a", "b"]
    listed = config_of(scheduler={"profiles": [{"schedulerName": "default-scheduler"}]})
    mistaken = under_terms(listed, Terms(("berth",), ("scheduling",)))
    assert (served(mistaken), advised(mistaken)) == (["default-scheduler"], EVERYTHING)


def test_terms_outlast_a_restart_and_can_be_withdrawn():
    live = Live()
    live.admit(offer("scheduling"), offer("scheduling"))
    live.restart()
    live.admit({"type": "TERMS"})
    configs = [record.config for record in live.journal if isinstance(record, Configured)]
    assert list(map(served, configs)) == [["default-scheduler"], ["berth"], ["default-scheduler"]]


def test_a_pod_that_a_shadow_advised_on_is_scheduled_under_new_terms():
    live = Live()
    live.admit(offer(), node("n1"), pod("web", metadata={"uid": "u"}))
    live.decide(Bound("default/web", "u", "n1"))
    assert live.cluster.pods["default/web"].standing == "advised"
    live.admit(offer("scheduling"))
    assert live.cluster.pods["default/web"].standing == "queued"


def test_a_nomination_can_be_undone_after_the_cluster_has_echoed_it():
    story = Story().at(0, node("n1"), pod("low", cpu="3", on="n1"), pod("high", cpu="3", priority=9))
    [nomination] = story.records(Nominated)
    story.at(1, pod("high", cpu="3", priority=9, status={"nominatedNodeName": "n1"}))
    assert story.pod("high").nominated_seq == nomination.seq


def test_a_replay_takes_no_terms_but_keeps_those_of_a_journal():
    assert Story().at(0, offer(), node("n1"), pod("web")).node_of("web") == "n1"
    live, warnings = Live(), []
    live.admit(offer("scheduling"), node("n1"))
    read = journal_input("the journal", map(encode, live.journal), warnings.append)
    assert list(read.instants)
    assert (served(read.config), warnings) == (["berth"], [])
