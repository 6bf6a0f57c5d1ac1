"""With `nodeFit`, repeated cycles on a quiet cluster come to rest, however badly its pods were placed."""

import random

import pytest

from berth.model.records import Evicted
from berth.standins import StandIns
from tests.descheduler.builders import budget, prefers, profile, replicas, requires
from tests.support.objects import HOST, PREFERRED, REQUIRED, ZONE, apart, node, spread, taint
from tests.support.story import Story, seconds_of

INTERVAL = 300
# A budget may let a workload move only one pod a cycle.
CYCLES_TO_REST = 20
QUIET_CYCLES = 3

# The strategies that move pods, including two that pull against each other.
STRATEGIES = {
    "RemovePodsViolatingInterPodAntiAffinity": {},
    "RemovePodsViolatingNodeAffinity": {"nodeAffinityType": [REQUIRED, PREFERRED]},
    "RemovePodsViolatingNodeTaints": {"includePreferNoSchedule": True},
    "RemovePodsViolatingTopologySpreadConstraint": {"constraints": ["DoNotSchedule", "ScheduleAnyway"]},
    "RemoveDuplicates": {},
    "LowNodeUtilization": {"thresholds": {"cpu": 30}, "targetThresholds": {"cpu": 60}},
    "HighNodeUtilization": {"thresholds": {"cpu": 30}},
}


def random_node(dice, name):
    taints = dice.choice([[], [], [], [taint("repair")], [taint("spot", "PreferNoSchedule")]])
    labels = {"disk": dice.choice(["ssd", "hdd"])}
    return node(name, cpu=dice.choice("468"), zone=dice.choice("xyz"), labels=labels, taints=taints)


def random_workload(dice, app, nodes):
    key, when = dice.choice([HOST, ZONE]), dice.choice(["DoNotSchedule", "ScheduleAnyway"])
    affinity = dice.choice([{}, {}, requires(disk="ssd"), prefers(disk="ssd"), prefers(disk="hdd")])
    affinity |= dice.choice([{}, {}, {}, apart(key, app=app), apart(HOST, app="app0")])
    pods = replicas(
        app,
        dice.choices(nodes, [dice.choice([1, 8]) for _ in nodes], k=dice.randint(1, 6)),
        cpu=dice.choice(["250m", "500m", "1"]),
        kind=dice.choice(["ReplicaSet", "ReplicaSet", "StatefulSet"]),
        affinity=affinity,
        topologySpreadConstraints=dice.choice([[], [spread(key, 1, when, app=app)]]),
    )
    return pods + dice.choice([[], [], [], [budget(app, maxUnavailable=1)]])


def random_story(seed, node_fit=True):
    dice = random.Random(seed)
    nodes = "abcdefg"[: dice.randint(3, 7)]
    objects = [random_node(dice, name) for name in nodes]
    objects += [each for number in range(7) for each in random_workload(dice, f"app{number}", nodes)]
    strategies = dict(dice.sample(sorted(STRATEGIES.items()), dice.randint(3, len(STRATEGIES))))
    scoring = {"scoringStrategy": {"type": dice.choice(["LeastAllocated", "MostAllocated"])}}
    story = Story(
        world=StandIns,
        descheduler={"profiles": [profile(strategies, nodeFit=node_fit)]},
        scheduler={"profiles": [{"pluginConfig": [{"name": "NodeResourcesFit", "args": scoring}]}]},
    )
    return story.at(0, *objects).at((CYCLES_TO_REST + QUIET_CYCLES) * INTERVAL)


def is_at_rest(story):
    return all(seconds_of(each) <= CYCLES_TO_REST * INTERVAL for each in story.records(Evicted))


@pytest.mark.parametrize("seed", range(20))
def test_cycles_come_to_rest(seed):
    assert is_at_rest(random_story(seed))


def test_the_same_clusters_thrash_without_node_fit():
    assert any(
        random_story(seed).records(Evicted) and not is_at_rest(random_story(seed, node_fit=False))
        for seed in range(20)
    )
