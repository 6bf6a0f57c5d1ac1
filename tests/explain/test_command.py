import json
import subprocess
import sys
from pathlib import Path

import pytest

from berth.model.codec import encode
from berth.model.records import Bound
from berth.scheduler import Scheduler
from tests.explain.support import DUMP, SAMPLES, at, berth, saved
from tests.support.dice import Dice
from tests.support.lagging import Lagging
from tests.support.objects import node, pod, taint

MOST_ALLOCATED = {
    "apiVersion": "kubescheduler.config.k8s.io/v1",
    "kind": "KubeSchedulerConfiguration",
    "profiles": [
        {
            "pluginConfig": [
                {"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": "MostAllocated"}}}
            ]
        }
    ],
}


def report(*arguments):
    return json.loads(berth("explain", *arguments, "-o", "jsonl").stdout)


def told(found):
    return [("simulated" if line["simulated"] else "recorded", line["text"]) for line in found["story"]]


def journal_of(path, lagging):
    path.write_bytes(b"".join(encode(record) + b"\n" for record in lagging.journal))
    return path


@pytest.fixture
def log(tmp_path):
    return saved(
        tmp_path / "log.jsonl",
        *at(0, node("n1"), pod("old", cpu="3", on="n1"), pod("p", cpu="2")),
        *at(60, pod("old"), kind="DELETED"),
        *at(120, pod("urgent", cpu="4", priority=10)),
    )


def test_why_db_3_is_pending():
    text = berth("explain", DUMP, "--pod", "shop/db-3").stdout
    assert text.startswith(
        "shop/db-3 is pending: blocked by its anti-affinity to app=db per zone on all 6 nodes."
    )
    assert "node-0: anti-affinity with shop/db-1 in zone east-a" in text
    assert "berth agrees." in text
    assert "shop/db-3 is pending: blocked by" in berth("explain", DUMP).stdout


def test_a_story_has_each_attempt_what_woke_it_and_who_preempted_it(log):
    found = report(log, "--pod", "p")
    assert told(found) == [
        ("recorded", "appeared"),
        ("simulated", "was unschedulable: 0/1 nodes are available: 1 Insufficient cpu."),
        ("simulated", "was woken for NodeResourcesFit: pod default/old was deleted from n1"),
        ("simulated", "was bound to n1"),
        ("simulated", "was preempted on n1 by default/urgent"),
        ("simulated", "was deleted from n1"),
    ]
    assert (
        found["story"][4]["detail"]
        == "its priority is 0, and default/urgent of priority 10 fitted nowhere else"
    )
    assert (found["standing"], found["simulated"]) == ("deleted", True)
    assert found["caveat"] == "In the input it has no node."


def test_at_any_moment(log):
    standings = [report(log, "--pod", "p", "--at", moment)["standing"] for moment in ("30s", "90s", "2m5s")]
    assert standings == ["pending", "bound", "terminating"]
    assert (
        "no pod default/urgent in the input up to"
        in berth("explain", log, "--pod", "urgent", "--at", "1m").stderr
    )


def test_a_journal_tells_the_same_story_as_recorded(log, tmp_path):
    berth("replay", log, "--journal", journal := tmp_path / "journal.jsonl")
    simulated, recorded = report(log, "--pod", "p"), report(journal, "--pod", "p")
    assert [text for _, text in told(recorded)] == [text for _, text in told(simulated)]
    assert [mark for mark, _ in told(recorded)] == ["recorded"] * 5 + ["simulated"]
    assert recorded["ranking"] == simulated["ranking"]
    assert report(journal, "--pod", "p", "--at", "30s")["standing"] == "pending"


def test_a_journals_binding_is_explained_on_what_the_scheduler_knew(tmp_path):
    live = Lagging([Scheduler])
    live.admit(node("n1"), node("n2"), pod("first", cpu="1"), pod("p", cpu="1"))
    live.read("scheduler")
    live.propose("scheduler")
    live.admit(node("huge", cpu="64", memory="256Gi"))
    live.deliver("scheduler")
    first, second = live.records(Bound)
    journal = journal_of(tmp_path / "journal.jsonl", live)

    ranking = report(journal, "--pod", "p")["ranking"]
    assert ranking["basis"] == second.basis < first.seq
    assert [(each["node"], each["rank"]) for each in ranking["scores"]] == [(second.node, 1), (first.node, 2)]
    anew = report(journal, "--pod", "p", "--config", saved(tmp_path / "most.json", MOST_ALLOCATED))
    assert (anew["simulated"], anew["ranking"]["nodes"]) == (True, 3)


@pytest.mark.parametrize("seed", range(6))
def test_every_attempt_of_a_lagging_scheduler_is_recomputed_as_it_was_made(seed, tmp_path):
    dice, live = Dice(seed), Lagging([Scheduler])
    live.admit(*dice.opening())
    for _ in range(80):
        live.admit(*dice.event())
        for step in (live.read, live.propose, live.deliver):
            step("scheduler", dice.choice([0, 1, 3, 9]))
    live.settle()
    attempts = berth(
        "explain", journal_of(tmp_path / "journal.jsonl", live), "-o", "jsonl"
    ).stdout.splitlines()
    assert attempts
    for attempt in map(json.loads, attempts):
        scores = {name: each["score"] for name, each in attempt["nodes"].items() if "score" in each}
        assert bool(scores) == bool(attempt["node"])
        is_nominated = any(
            getattr(each, "victims", None) and each.pod == attempt["pod"] for each in live.journal
        )
        assert not scores or is_nominated or scores[attempt["node"]] == max(scores.values())


def test_scores_of_a_pod_that_came_placed_are_hypothetical():
    text = berth("explain", DUMP, "-n", "shop", "--pod", "db-0").stdout
    assert "Hypothetical scores" in text
    assert "node-1 leads node-4 by 13, mostly on NodeResourcesFit" in text


def test_a_pod_that_the_cluster_refuses_and_berth_binds_is_flagged(tmp_path):
    refused = {
        "type": "PodScheduled",
        "status": "False",
        "message": "0/1 nodes are available: 1 Insufficient cpu.",
    }
    dump = saved(tmp_path / "dump.json", node("n1"), pod("p", status={"conditions": [refused]}))
    text = berth("explain", dump, "--pod", "p").stdout
    assert text.startswith("default/p is bound to n1 (simulated).\nIn the input it has no node.")
    assert "berth DISAGREES: it fits on 1 node." in text


def test_an_unknown_pod_is_bad_input_with_a_suggestion():
    result = berth("explain", DUMP, "--pod", "db-3")
    assert (result.exit_code, result.stderr) == (
        2,
        "error: there is no pod default/db-3 in the input; did you mean shop/db-3?\n",
    )


def test_users_text_stays_text(tmp_path):
    dump = saved(tmp_path / "dump.json", node("n1", taints=[taint("a", value="\x1b[2J\nforged")]), pod("p"))
    text = berth("explain", dump, "--pod", "p").stdout
    assert "a=\\x1b[2J\\nforged:NoSchedule" in text


def test_the_answer_stays_short_however_many_kinds_of_node_there_are(tmp_path):
    nodes = [node(f"n{each}", taints=[taint(f"team-{each}")] if each % 2 else []) for each in range(600)]
    text = berth("explain", saved(tmp_path / "dump.json", *nodes, pod("p", cpu="5")), "--pod", "p").stdout
    assert len(text.splitlines()) < 45
    assert "292 other reasons" in text


@pytest.mark.parametrize("form", ["json", "yaml"])
def test_the_benchmarks_dump_is_explained(form, tmp_path):
    command = [sys.executable, "-m", "benchmarks.dump", "10", "100", form]
    (dump := tmp_path / "dump").write_bytes(subprocess.check_output(command, cwd=Path(__file__).parents[2]))
    text = berth("explain", dump).stdout
    assert "of 100 pods and 10 nodes: 1 pod pending" in text
    assert "team-0/hungry is pending: blocked by insufficient cpu on all 9 candidate nodes" in text


def test_observe_reports_how_often_the_recorded_scheduler_agreed(tmp_path):
    choices = {"best": "big", "lower": "small", "unfit": "tainted"}
    events = at(
        0, node("big", cpu="64"), node("small"), node("tainted", taints=[taint("pool")]), pod("old", on="big")
    )
    for second, (name, chosen) in enumerate(choices.items(), start=1):
        events += [*at(2 * second, pod(name, cpu="2")), *at(2 * second + 1, pod(name, cpu="2", on=chosen))]
    text = berth("replay", saved(tmp_path / "log.jsonl", *events), "--observe").stdout
    assert "chose one of berth's best nodes in 1 of 3 bindings (33.3%)" in text
    assert "default/unfit on tainted: has the untolerated taint pool:NoSchedule" in text
    assert "default/lower on small: " in text
    assert "Not judged: 1 came already placed" in text


def test_agreement_names_what_the_recording_lacks():
    text = berth(
        "replay", SAMPLES / "kubectl-get-nodes.yaml", SAMPLES / "kubectl-watch-pods.json", "--observe"
    ).stdout
    assert "the input lacks the pod's ReplicaSet" in text


def test_a_recorded_decision_that_recomputing_does_not_give_is_shown_and_flagged(tmp_path):
    log = saved(tmp_path / "log.jsonl", node("big", cpu="64"), node("small"), pod("p", cpu="2"))
    berth("replay", log, "--journal", journal := tmp_path / "journal.jsonl")
    journal.write_text(journal.read_text().replace('"node":"big"', '"node":"small"'))
    text = berth("explain", journal, "--pod", "p").stdout
    assert text.startswith("default/p is bound to small.")
    assert "recomputing it chooses big, UNLIKE the journal" in text


def test_nothing_about_a_stand_ins_pod_passes_for_recorded():
    inputs = [SAMPLES / "shop.yaml", SAMPLES / "kubectl-get-nodes.yaml"]
    attempts = map(json.loads, berth("explain", *inputs, "-o", "jsonl").stdout.splitlines())
    found = report(*inputs, "--pod", next(each["pod"] for each in attempts if "web" in each["pod"]))
    assert [(mark, text.partition(" to ")[0]) for mark, text in told(found)] == [
        ("simulated", "appeared"),
        ("simulated", "was bound"),
        ("simulated", "was ready"),
    ]
    assert found["caveat"] == "A stand-in for its controller made it."


def test_another_schedulers_choice_is_not_scored(tmp_path):
    log = [
        *at(0, node("n1"), pod("p", schedulerName="volcano")),
        *at(1, pod("p", schedulerName="volcano", on="n1")),
    ]
    found = report(saved(tmp_path / "log.jsonl", *log), "--pod", "p")
    assert (found["ranking"], told(found)[-1]) == (None, ("recorded", "was placed on n1 by the cluster"))
