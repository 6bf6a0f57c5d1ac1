"""When cycles run, and what becomes of their proposals."""

import random
from datetime import timedelta

import pytest

from berth import __version__
from berth.admission import Admission
from berth.descheduler import Descheduler
from berth.descheduler.service import MAX_IN_FLIGHT
from berth.model.cluster import Cluster
from berth.model.fold import fold
from berth.model.records import Evicted, Refused, Started
from tests.descheduler.builders import names_evicted, policy, replica, replicas
from tests.support.objects import deleted, node, taint
from tests.support.story import START, Story, config_of, events_of, seconds_of

STRATEGY = "RemovePodsViolatingNodeTaints"
TAINTS = policy(STRATEGY)
TAINTED = node("a", taints=[taint("repair")])
SYNC_STARTED, SYNC_ENDED = {"type": "SYNC_STARTED", "source": "api"}, {"type": "SYNC_ENDED", "source": "api"}


def times(story):
    return [seconds_of(record) for record in story.records(Evicted)]


def test_without_a_policy_it_is_idle():
    story = Story([Descheduler]).at(0, TAINTED, replica("web", "a"))
    assert (times(story.at(900)), story.replay.services[0].next_routine()) == ([], None)


def test_an_eviction_names_its_strategy_and_its_cause():
    (eviction,) = (
        Story([Descheduler], descheduler=TAINTS).at(0, TAINTED, replica("web", "a")).records(Evicted)
    )
    assert (eviction.reason, eviction.message) == (STRATEGY, "it does not tolerate repair:NoSchedule")


@pytest.mark.parametrize(("settings", "second"), [({}, 300), ({"deschedulingIntervalSeconds": 45}, 45)])
def test_a_violation_waits_for_the_next_cycle(settings, second):
    story = Story([Descheduler], descheduler=TAINTS, settings=settings).at(0, node("a"), replica("web", "a"))
    assert times(story.at(1, TAINTED).at(1000)) == [second]


def test_cycles_do_not_keep_a_replay_going():
    story = Story([Descheduler], descheduler=TAINTS).at(0, node("a"), replica("web", "a")).at(1, TAINTED)
    assert times(story.run_out()) == []


def test_a_cycle_waits_for_the_end_of_a_sync():
    story = Story([Descheduler], descheduler=TAINTS).at(0, SYNC_STARTED, TAINTED).at(1, replica("web", "a"))
    assert times(story.at(2, SYNC_ENDED)) == [2]


def test_caps_hold_for_a_cycle_and_start_afresh_with_the_next():
    story = Story([Descheduler], descheduler=TAINTS | {"maxNoOfPodsToEvictTotal": 2})
    story.at(0, TAINTED, *replicas("web", "aaa")).at(0, node("b"), node("c")).at(300)
    assert times(story) == [0, 0, 300]


def test_a_dry_run_changes_nothing_and_so_repeats_its_advice():
    story = Story([Descheduler], descheduler=TAINTS | {"dryRun": True}).at(0, TAINTED, replica("web", "a"))
    assert [record.advisory for record in story.at(300).records(Evicted)] == [True, True]
    assert not story.pod("web").terminating


class Live:
    """As under a broker: a tick each second, and proposals that are judged some time after they are made."""

    def __init__(self, written=TAINTS):
        self.cluster, self.journal, self.service, self.second = Cluster(), [], None, 0
        self.admission = Admission(self.cluster, self._publish)
        self.admission.advance(START)
        self.admission.start("live", config_of(descheduler=written))
        self.restart()

    def restart(self):
        replaces, self.service = self.service.epoch if self.service else 0, None
        self.admission.judge(Started("descheduler", "live", __version__, replaces))
        self.service = Descheduler(self.cluster)

    def admit(self, *documents):
        for event in events_of(*documents):
            self.admission.admit(event)
        return self

    def tick(self, drained=True):
        self.second += 1
        self.admission.advance(START + timedelta(seconds=self.second))
        self.admission.tick(drained=drained)

    def proposals(self):
        return list(iter(self.service.propose, None))

    def settle(self):
        while proposals := self.proposals():
            self.judge(proposals)

    def judge(self, proposals):
        for proposal in proposals:
            self.admission.judge(proposal)

    def until(self, second, drained=True):
        while self.second < second:
            self.settle()
            self.tick(drained)
        return self

    def records(self, kind):
        return [record for record in self.journal if isinstance(record, kind)]

    def _publish(self, record, changes):
        self.journal.append(record)
        if self.service:
            self.service.observe(record, changes)


def test_live_the_first_cycle_comes_soon_after_the_first_sync():
    live = Live().until(1000).admit(SYNC_STARTED, TAINTED).until(1005).admit(replica("web", "a"), SYNC_ENDED)
    assert times(live.until(1100)) == [1015]


def test_live_a_cluster_that_arrives_without_a_sync_gets_a_whole_interval():
    assert times(Live().until(299).admit(TAINTED, replica("web", "a")).until(700)) == [599]


def test_the_shell_is_warned_of_a_plan_and_of_nothing_else():
    live = Live().admit(SYNC_STARTED, TAINTED, replica("web", "a"), SYNC_ENDED)
    warnings = [second for second in range(20) if live.until(second).service.ponders]
    assert warnings == times(live) == [10]


def test_live_a_restart_adds_no_cycle():
    live = Live(TAINTS | {"maxNoOfPodsToEvictTotal": 1})
    live.admit(SYNC_STARTED, TAINTED, *replicas("web", "aaaa"), SYNC_ENDED)
    for second in (20, 40, 60):
        live.until(second).restart()
    assert times(live.until(400)) == [10, 360]


def test_live_a_cycle_waits_while_admission_is_behind():
    live = Live().admit(SYNC_STARTED, TAINTED, replica("web", "a"), SYNC_ENDED)
    assert times(live.until(50, drained=False).until(60)) == [51]


def test_evictions_that_fall_with_a_refused_one_are_proposed_again():
    web = [replica(f"web-{number:03}", "a") for number in range(MAX_IN_FLIGHT + 10)]
    live = Live().admit(SYNC_STARTED, TAINTED, *web, SYNC_ENDED).until(10)
    in_flight = live.proposals()
    live.admit(deleted(web[1])).judge(in_flight)
    live.settle()

    assert len(in_flight) == MAX_IN_FLIGHT
    assert names_evicted(live) == [each["metadata"]["name"] for each in web if each is not web[1]]
    assert [each.reason for each in live.records(Refused)].count("the pod is gone") == 1


@pytest.mark.parametrize("seed", range(5))
def test_asking_only_at_the_recorded_bases_gives_the_same_proposals(seed):
    dice, live, made = random.Random(seed), Live(TAINTS | {"maxNoOfPodsToEvictTotal": 5}), []
    live.admit(SYNC_STARTED, TAINTED, SYNC_ENDED)
    in_flight = []
    while live.second < 1300:
        if dice.random() < 0.1:
            live.admit(replica(f"web-{live.second}", "a"))
        if in_flight and dice.random() < 0.3:
            live.admit(deleted(replica(dice.choice(in_flight).decisions[0].pod.partition("/")[2], "a")))
        if dice.random() < 0.7:
            live.judge(in_flight)
            made += (in_flight := live.proposals())
        live.tick()

    cluster, service, rerun = Cluster(), None, []
    for record in live.journal:
        changes = fold(cluster, record)
        if service:
            service.observe(record, changes)
        elif record.seq == live.service.epoch:
            service = Descheduler(cluster)
        rerun += [service.propose() for proposal in made if proposal.basis == record.seq]
    assert len(made) > 10
    assert rerun == made
