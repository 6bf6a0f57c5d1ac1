"""berth against what kube-scheduler 1.34.3 was recorded doing."""

import gzip
import json
from pathlib import Path

import pytest

from berth.model.records import Bound, Nominated, Unschedulable
from berth.plugins.explanation import explain_nodes
from berth.roster import SERVICES
from berth.scheduler import Scheduler
from berth.standins import StandIns
from tests.support.story import Story

STORIES = sorted((Path(__file__).parents[1] / "data" / "stories" / "placement").glob("*.json.gz"))


@pytest.mark.parametrize("path", STORIES, ids=lambda path: path.name.removesuffix(".json.gz"))
def test_feasible_nodes_scores_messages_and_victims_agree(path):
    recorded, explained = json.loads(gzip.decompress(path.read_bytes())), {}

    class Explaining(Scheduler):
        def witness(self, cycle):
            explained.setdefault(cycle.pod.key, explain_nodes(cycle))

    services = [Explaining if service is Scheduler else service for service in SERVICES]
    story = Story(services, StandIns, scheduler={"profiles": recorded["config"]["profiles"]})
    for second, event in enumerate(recorded["events"]):
        story.at(second, event)

    for expected in recorded["expected"]:
        pod = expected["pod"]
        decision = story.records(Bound | Unschedulable, pod)[0]
        if "message" in expected:
            assert decision.message.startswith(expected["message"]), pod
            nominations = [
                {"node": each.node, "victims": sorted(each.victims)} for each in story.records(Nominated, pod)
            ]
            assert next(iter(nominations), None) == expected.get("preemption"), pod
        else:
            scores = {name: each["scores"] for name, each in explained[pod].items() if "scores" in each}
            # kube-scheduler does not score a node that is the only one to fit.
            assert scores == expected["scores"] or list(scores) == expected["best"] != list(
                expected["scores"]
            ), pod
            assert decision.node in expected["best"], pod
