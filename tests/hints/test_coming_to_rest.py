"""Preemptors whose victims never leave do not wake each other for ever."""

import pytest

from berth.model.records import Nominated, Requeued
from berth.scheduler.patience import PATIENT_TRIES
from tests.support.dice import APPS, Dice
from tests.support.objects import HOST, ZONE, apart, deleted, node, pod, spread
from tests.support.story import Story, seconds_of

STUCK = {"deletionTimestamp": "2026-01-01T00:00:00Z"}
SEEDS = 150


def test_a_lesser_nominee_is_nothing_to_a_greater_one():
    story = Story().at(0, node("a", cpu="4"), pod("stuck", cpu="4", on="a", metadata=STUCK))
    story.at(1, pod("lesser", cpu="1", priority=10)).at(2, pod("greater", cpu="1", priority=100)).at(600)

    assert [each.displaced for each in story.records(Nominated, "greater")] == [("default/lesser",)]
    assert story.records(Requeued, "greater") == []
    assert story.pod("lesser").nominated == story.pod("greater").nominated == "a"


def test_a_replay_ends_though_equal_nominees_chase_each_other():
    """Each app's spread counts the next app's nominees, so no set of nominations suits all three."""

    def chaser(app, cpu):
        apps = {"key": "app", "operator": "In", "values": [app, APPS[(APPS.index(app) + 1) % 3]]}
        rule = spread(HOST) | {"labelSelector": {"matchExpressions": [apps]}}
        return pod(app, cpu=cpu, priority=10, labels={"app": app}, topologySpreadConstraints=[rule])

    def stop_if_endless(record, _):
        assert seconds_of(record) < 3600

    story = Story().at(0, node("a", cpu="4"), node("b", cpu="0"))
    story.on_record = stop_if_endless
    on_a = {"on": "a", "labels": {"app": "db"}}
    story.at(1, pod("stuck", cpu="3", metadata=STUCK, **on_a), pod("crumb", **on_a))
    story.at(1, pod("settled", cpu="1", priority=10, **on_a))
    story.at(2, chaser("db", "1"), chaser("web", "1"), chaser("batch", "2")).at(20, deleted(pod("crumb")))
    story.run_out()
    assert len(story.records(Nominated)) > PATIENT_TRIES


def rivalry(seed):
    """Full nodes, and a few preemptors with rules about each other."""
    dice = Dice(seed)
    nodes = [node(f"n{number}", cpu="4", zone=dice.choice("xy")) for number in range(dice.randint(1, 4))]
    story = Story(settings={"advisory": ["Evicted"] if dice.chance(0.3) else []}).at(0, *nodes)

    def some_pod(priorities, **fields):
        key, app = dice.choice([HOST, ZONE]), dice.choice(APPS[:2])
        rules = [{}, {"affinity": apart(key, app=app)}, {"topologySpreadConstraints": [spread(key, app=app)]}]
        labels, priority = {"app": dice.choice(APPS[:2])}, dice.choice(priorities)
        return pod(dice.name("pod"), labels=labels, priority=priority, **fields, **dice.choice(rules))

    tenants = [
        some_pod([0, 1, 2], cpu=cpu, on=each["metadata"]["name"], metadata=STUCK if dice.chance(0.8) else {})
        for each in nodes
        for cpu in dice.choice([["4"], ["2", "2"], ["1", "1", "2"]])
    ]
    story.at(1, *tenants)
    for second in range(2, dice.randint(4, 8)):
        story.at(second, some_pod([10, 10, 10, 100], cpu=dice.choice("123")))
    return story.at(10, deleted(dice.choice(tenants)))


@pytest.mark.parametrize("first", range(0, SEEDS, 50))
def test_rival_nominees_come_to_rest(first):
    for seed in range(first, first + 50):
        story = rivalry(seed).at(600)
        assert all(seconds_of(each) < 300 for each in story.records(Requeued)), seed
