"""The engine, with all its caches, agrees with the plain rules in every attempt of a random history."""

from collections import Counter

import numpy as np
import pytest

from berth.engine import memo, pod_table
from berth.hints import Hints
from berth.lifecycle import Lifecycle
from berth.plugins.explanation import explain_nodes
from berth.scheduler import Scheduler
from tests.plugins import plain_scores
from tests.support import oracle
from tests.support.dice import Dice
from tests.support.story import Story


def compare(cluster, cycle, seen):
    pod, explained = cycle.pod, explain_nodes(cycle)
    feasible = oracle.feasible_nodes(cluster, pod)
    assert [name for name, verdict in explained.items() if "scores" in verdict] == feasible
    if not cycle.rejection:
        placed = oracle.placed_pods(cluster)
        objectors = {
            name: oracle.objector(cluster, pod, node, placed) for name, node in cluster.nodes.items()
        }
        assert {name: verdict.get("plugin") for name, verdict in explained.items()} == objectors
        seen.update(objectors.values())

    if feasible:
        scores = plain_scores.scores(cluster, pod, feasible)
        assert {name: explained[name]["scores"] for name in feasible} == scores
        totals = {name: sum(each.values()) for name, each in scores.items()}
        assert cycle.choose() == pod.nominated or totals[cycle.choose()] == max(totals.values())
        seen.update(f"{plugin} score" for each in scores.values() for plugin in each)
    elif "not eligible" not in (preemption := cycle.post_filter()).note:
        names = [cycle.nodes[row].name for row in np.flatnonzero(cycle.diagnosis.preemption_helps)]
        cheapest = plain_scores.cheapest_victims(cluster, pod, names)
        assert bool(preemption.node) == bool(cheapest)
        assert [victim.key for victim in preemption.victims] == cheapest.get(preemption.node, [])
        seen["preemption"] += bool(cheapest)


def play(seeds):
    seen, attempts = Counter(), []

    class Compared(Scheduler):
        def witness(self, cycle):
            attempts.append(cycle.pod.key)
            compare(self.cluster, cycle, seen)

    for seed in seeds:
        dice = Dice(seed)
        story = Story([Lifecycle, Hints, Compared]).at(0, *dice.opening())
        for second in range(1, 70):
            story.at(second, *dice.event())
        assert not [record for record in story.journal if type(record).__name__ in ("Failed", "Refused")], (
            seed
        )
    return seen


def test_every_filter_score_and_preemption_agrees():
    seen = play(range(80))
    assert seen.keys() >= oracle.FILTERS.keys()
    assert sum(key.endswith(" score") for key in seen if key) == 7
    assert seen["preemption"] > 50


@pytest.fixture
def tiny_caches(monkeypatch):
    monkeypatch.setattr(memo, "MOST_BYTES", 10_000)
    monkeypatch.setattr(pod_table, "MAX_MATCHINGS", 2)
    monkeypatch.setattr(pod_table, "CHANGES_KEPT", 2)


@pytest.mark.usefixtures("tiny_caches")
def test_caches_that_overflow_change_nothing():
    assert play(range(100, 115))["preemption"]
