"""One advised cycle evicts what descheduler 0.34.0 evicted from the same cluster."""

import gzip
import json
from collections import Counter
from pathlib import Path

import pytest

from berth.descheduler import Descheduler
from berth.descheduler.strategies import STRATEGIES
from berth.model.records import Evicted
from tests.support.story import Story

STORIES = sorted((Path(__file__).parents[1] / "data/stories/descheduling").glob("*.json.gz"))
EVERY_DECISION = ["Bound", "Nominated", "Evicted", "Tainted", "Untainted"]


def group_of(eviction, fields):
    described = {"pod": eviction.pod, "node": eviction.node, "workload": eviction.pod.rpartition("-")[0]}
    return " on ".join(described[field] for field in fields) or "in all"


def test_every_strategy_has_stories():
    assert {path.name.partition("-")[0] for path in STORIES} == {each.__name__ for each in STRATEGIES}


@pytest.mark.parametrize("path", STORIES, ids=lambda path: path.name.removesuffix(".json.gz"))
def test_a_cycle_evicts_what_the_descheduler_did(path):
    recorded = json.loads(gzip.decompress(path.read_bytes()))
    policy = {"profiles": recorded["config"]["profiles"]}
    story = Story([Descheduler], descheduler=policy, settings={"advisory": EVERY_DECISION})

    evictions = story.at(0, *recorded["events"]).at(10).records(Evicted)

    assert Counter(group_of(each, recorded["counted_by"]) for each in evictions) == recorded["expected"]
    assert {each.reason for each in evictions} == {path.name.partition("-")[0]}
