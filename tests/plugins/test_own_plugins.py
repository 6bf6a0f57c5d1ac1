"""Users' own plugins."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

from berth.model.records import Bound, Evicted, Failed, Gated, Requeued, Unschedulable
from berth.plugins import Check, NodeChange, Plugin, Preemption, Rejection
from tests.support.objects import node, pod
from tests.support.story import Story

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugin"


def test_the_example_runs_through_its_entry_point(tmp_path):
    declared = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]["entry-points"]
    folder = tmp_path / "example-1.0.dist-info"
    folder.mkdir()
    (folder / "METADATA").write_text("Name: example\n")
    lines = [
        f"[{group}]\n{name} = {target}" for group, each in declared.items() for name, target in each.items()
    ]
    (folder / "entry_points.txt").write_text("\n".join(lines))
    command = [
        sys.executable,
        "-m",
        "berth",
        "replay",
        "cluster.yaml",
        "--config",
        "config.yaml",
        "-o",
        "jsonl",
    ]
    environment = os.environ | {"PYTHONPATH": f"{tmp_path}{os.pathsep}{EXAMPLE}"}
    output = subprocess.check_output(command, cwd=EXAMPLE, env=environment)
    red, green, blue = map(json.loads, output.splitlines())
    assert (red["node"], green["node"]) == ("cheap", "dear")
    assert blue["message"].startswith("0/2 nodes are available: 2 node(s) had too many tenants.")


class Loner(Plugin):
    def filter_node(self, pod, node, neighbours):
        rivals = [each for each in neighbours if "loner" in each.shape.labels]
        return Rejection("node(s) had a loner", preemption_helps=True) if rivals else None


def test_a_filter_for_one_node_takes_part_in_preemption(offer):
    story = Story(scheduler=offer(Loner))
    story.at(
        0,
        node("a"),
        pod("loner", labels={"loner": ""}, on="a"),
        pod("bystander", on="a"),
        pod("p", priority=1),
    )
    assert [each.pod for each in story.records(Evicted)] == ["default/loner"]


def test_pre_filter_narrows_and_an_array_filter_gives_its_reason(offer):
    class Narrow(Plugin):
        def pre_filter(self, pod, nodes):
            return nodes.named(["a", "b"])

        def filter(self, pod, nodes):
            yield Check(nodes.allocatable("cpu") > 4000, "node(s) were puny")

    story = Story(scheduler=offer(Narrow)).at(0, node("a"), node("b"), node("c", cpu="8"), pod("p"))
    assert story.records(Unschedulable)[0].message.startswith(
        "0/3 nodes are available: 1 node(s) didn't satisfy plugin(s) [Narrow], 2 node(s) were puny."
    )


def test_a_queue_sort_replaces_the_default(offer):
    class ByName(Plugin):
        def queue_sort(self, pod):
            return tuple(pod.key.encode())

    config = offer(ByName, queueSort={"enabled": [{"name": "ByName"}], "disabled": [{"name": "*"}]})
    story = Story(scheduler=config).at(0, node("a"), pod("z", priority=9), pod("b"))
    assert [each.pod for each in story.records(Bound)] == ["default/b", "default/z"]


def test_a_gate_opens_on_its_own_hint(offer):
    class Quorum(Plugin):
        def pre_enqueue(self, pod):
            return Rejection("too few nodes") if len(self.cluster.nodes) < 2 else None

        def could_help(self, pod, change):
            return isinstance(change, NodeChange)

    story = Story(scheduler=offer(Quorum)).at(0, node("a"), pod("p")).at(1, pod("other", on="a"))
    assert story.records(Gated)
    assert not story.records(Requeued)
    assert story.at(2, node("b")).node_of("p")


def test_a_post_filter_may_choose_victims(offer):
    class Ruthless(Plugin):
        def post_filter(self, pod, nodes, diagnosis):
            return Preemption(nodes[0].name, tuple(nodes.pods_on(0)))

    story = Story(scheduler=offer(Ruthless)).at(0, node("a"), pod("peer", cpu="4", on="a"), pod("p", cpu="1"))
    assert [each.pod for each in story.records(Evicted)] == ["default/peer"]


def raising(*_):
    raise ValueError("injected")


MISTAKES = [
    *(
        (method, raising)
        for method in ("pre_enqueue", "queue_sort", "pre_filter", "filter_node", "score_node")
    ),
    ("filter", lambda: [Check(np.ones(7, bool), "of another size")]),
    ("filter_node", lambda: "not a rejection"),
    ("pre_filter", lambda: ["a"]),
    ("score_node", lambda: 101),
    ("score_node", lambda: 0.5),
    ("score_node", lambda: None),
    ("queue_sort", lambda: (None,)),
]


@pytest.mark.parametrize(("method", "mistake"), MISTAKES)
def test_a_plugins_mistake_fails_that_pod_only(offer, method, mistake):
    def faulty(self, pod, *rest):
        if method == "queue_sort" and pod.key != "default/unlucky":
            return (1,)
        return mistake() if pod.key == "default/unlucky" else getattr(Plugin, method)(self, pod, *rest)

    config = offer(type("Faulty", (Plugin,), {method: faulty}))
    if method == "queue_sort":
        config["profiles"][0]["plugins"]["multiPoint"]["disabled"] = [{"name": "PrioritySort"}]
    story = Story(scheduler=config).at(0, node("a"), node("b"), pod("first"), pod("unlucky"), pod("last"))
    assert [(each.pod, each.plugin) for each in story.records(Failed)] == [("default/unlucky", "Faulty")]
    assert len(story.records(Bound)) == 2


@pytest.mark.parametrize("method", ["could_help", "watches", "topics"])
def test_a_hint_that_raises_loses_no_pod(offer, method):
    story = Story(scheduler=offer(type("Shaky", (Loner,), {method: raising})))
    story.at(0, node("a"), pod("loner", labels={"loner": ""}, on="a"), pod("p"))
    assert story.at(5, pod("loner", on="a")).node_of("p") == "a"
