"""`berth replay`, run as a user runs it."""

import json
import resource
import signal
import socket
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest

from berth import __version__
from tests.support.objects import lease, make, node, owned_by, pod
from tests.support.story import START

SAMPLES = Path(__file__).parents[1] / "data" / "samples"
SHOP = (SAMPLES / "kubectl-get-nodes.yaml", SAMPLES / "shop.yaml")
MANUAL = Path(__file__).parents[2] / "docs" / "replay.md"
COMMAND = [sys.executable, "-m", "berth"]


def at(second, document):
    return {"type": "ADDED", "time": (START + timedelta(seconds=second)).isoformat(), "object": document}


def decisions(run, kind=None):
    assert run.returncode == 0, run.stderr
    return [line for line in map(json.loads, run.stdout.splitlines()) if kind in (None, line["type"])]


def bindings(run):
    return {line["pod"].removeprefix("default/"): line["node"] for line in decisions(run, "Bound")}


def test_the_shop_is_summed_up_for_a_person(berth):
    run = berth("replay", *SHOP)
    assert (run.returncode, run.stderr) == (0, "")
    for said in (
        "Bound: 18\n",
        "Pending: 1\n",
        "0/6 nodes are available",
        "shop/db-3",
        "1  ConfigMap",
        "east-a",
    ):
        assert said in run.stdout
    assert run.stdout in MANUAL.read_text("utf-8")


def test_jsonl_holds_only_decisions_and_is_the_same_on_every_run(berth):
    runs = [berth("replay", *SHOP, "-o", "jsonl", PYTHONHASHSEED=seed) for seed in "12"]
    assert runs[0].stdout == runs[1].stdout
    assert len(bindings(runs[0])) == 18
    assert {line["pod"] for line in decisions(runs[0], "Unschedulable")} == {"shop/db-3"}
    assert all(line.keys() >= {"type", "seq", "time", "basis"} for line in decisions(runs[0]))


@pytest.mark.parametrize("path", [*sorted(SAMPLES.iterdir()), SAMPLES], ids=lambda path: path.name)
def test_every_sample_loads_alone_and_together(berth, path):
    run = berth("replay", path)
    assert (run.returncode, run.stderr) == (0, "")
    pending = {"shop": 13, "kubectl-get-nodes": 0}.get(path.stem, 1)
    assert f"Pending: {pending}\n" in run.stdout


def test_standard_input_and_a_namespace(berth):
    run = berth("replay", "-", "--namespace", "shop", "-o", "jsonl", stdin=json.dumps([node("n1"), pod("a")]))
    assert bindings(run) == {"shop/a": "n1"}


@pytest.mark.parametrize("until", ["1m30s", "1.5m", "2026-01-01T01:01:30+01:00"])
def test_until_includes_its_own_instant(berth, save, until):
    log = save("log", at(0, node("n1")), at(90, pod("a")), at(91, pod("b")))
    assert bindings(berth("replay", log, "--until", until, "-o", "jsonl")) == {"a": "n1"}


def test_the_time_after_the_input_is_silence_only_when_asked_for(berth, save):
    log = save("log", at(0, node("n1")), at(0, lease("n1")))
    assert not decisions(berth("replay", log, "-o", "jsonl"))
    assert decisions(berth("replay", log, "--until", "2m", "-o", "jsonl"), "Tainted")


def test_observed_decisions_take_no_room(berth, save):
    log = save("log", node("n1", cpu="1"), pod("a", cpu="1"), pod("b", cpu="1"))
    bound = decisions(berth("replay", log, "--observe", "-o", "jsonl"), "Bound")
    assert [(line["node"], line["advisory"]) for line in bound] == [("n1", True)] * 2


def test_rescheduling_moves_all_but_the_pods_that_berth_could_not_place(berth, save):
    log = save(
        "log",
        node("old", unschedulable=True),
        node("new"),
        pod("web", on="old"),
        pod("daemon", on="old", metadata=owned_by("DaemonSet", "logs")),
        pod("static", on="old", metadata={"annotations": {"kubernetes.io/config.mirror": "x"}}),
        pod("foreign", on="old", schedulerName="volcano"),
    )
    run = berth("replay", log, "--reschedule")
    assert "4 pods placed" in run.stdout
    assert bindings(berth("replay", log, "--reschedule", "-o", "jsonl")) == {"web": "new"}
    assert bindings(berth("replay", log, "-o", "jsonl")) == {}


@pytest.mark.parametrize("name", ["journal.jsonl", "journal.jsonl.gz"])
def test_a_journal_replays_to_the_same_decisions(berth, name):
    first = berth("replay", *SHOP, "--journal", name, "-o", "jsonl")
    assert len(bindings(first)) == 18
    assert berth("replay", name, "-o", "jsonl").stdout == first.stdout


def test_a_journal_brings_its_config_unless_another_is_given(berth, save):
    scheduler = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    own = save("own", scheduler | {"profiles": [{"schedulerName": "own"}], "parallelism": 4})
    first = berth(
        "replay", save("log", node("n1"), pod("a", schedulerName="own")), "--config", own, "--journal", "out"
    )
    assert first.stderr.startswith("notice: own: `parallelism` has no effect")
    assert bindings(berth("replay", "out", "-o", "jsonl")) == {"a": "n1"}
    assert (
        "Left to other schedulers: 1" in berth("replay", "out", "--config", save("plain", scheduler)).stdout
    )


def test_the_journal_never_replaces_an_input(berth, save, tmp_path):
    before = (tmp_path / save("log.json", node("n1"))).read_text()
    (tmp_path / "link").symlink_to("log.json")
    for arguments in (["log.json", "--journal", "link"], [".", "--journal", "log.json"]):
        run = berth("replay", *arguments)
        assert (run.returncode, "that file is an input" in run.stderr) == (2, True)
    assert (tmp_path / "log.json").read_text() == before


def test_a_failed_replay_leaves_the_old_journal_and_nothing_else(berth, save, tmp_path):
    beats = [at(second, lease("n1")) for second in range(10_100)]
    (tmp_path / "out").write_text("old")
    run = berth("replay", save("log", *beats, pod("a", cpu="lots")), "--journal", "out")
    assert (run.returncode, run.stdout) == (2, "")
    assert "error: log: line 10101: Pod a: `spec.containers[0].resources.requests" in run.stderr
    assert (sorted(path.name for path in tmp_path.iterdir()), (tmp_path / "out").read_text()) == (
        ["log", "out"],
        "old",
    )


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "Give INPUT"),
        (["lost.yaml"], "lost.yaml: No such file"),
        (["log", "--config", "log"], "log: line 1: `kind` must be one of"),
        (["log", "--cluster", "c"], "not both"),
        (["log", "--observe", "--reschedule"], "not both"),
        (["log", "--until", "5"], "a duration such as"),
        (["log", "--until", "2020-01-01T00:00:00Z"], "before the input starts"),
        (["log", "--until", "999999999d"], "outside the years"),
        (["log", "--namespace", "a/b"], "a namespace is"),
        (["log", "--journal", "lost/out"], "--journal lost/out: No such file"),
    ],
)
def test_bad_input_exits_2_with_its_cause(berth, save, arguments, said):
    save("log", at(0, node("n1")))
    run = berth("replay", *arguments)
    assert (run.returncode, run.stdout) == (2, "")
    assert said in run.stderr


@pytest.fixture
def no_broker():
    """A port that the test holds, on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def test_an_unreachable_broker_exits_3(berth, no_broker):
    run = berth("replay", "--brokers", no_broker, "--cluster", "c")
    assert (run.returncode, run.stdout) == (3, "")
    assert no_broker in run.stderr.splitlines()[-1]


def test_files_win_over_the_environment_and_kafka_is_not_imported(berth, save, no_broker):
    run = berth(
        "replay",
        save("log", node("n1")),
        BERTH_BROKERS=no_broker,
        BERTH_CLUSTER="c",
        PYTHONPROFILEIMPORTTIME="1",
    )
    assert (run.returncode, "msgspec" in run.stderr, "aiokafka" in run.stderr) == (0, True, False)


def test_users_text_cannot_act_on_the_terminal(berth, save):
    evil = "\x1b]0;x\x07\n"
    job = make("Job", "j", f"acme.test{evil}/v1", spec={"template": pod("a")})
    summed_up = berth("replay", save("log", node("n1", zone=evil), pod("a", schedulerName=evil), job))
    refused = berth("replay", save("log", pod(evil)))
    for text in (summed_up.stdout, summed_up.stderr, refused.stderr):
        assert "\x1b" not in text
        assert "\\x1b]0;x\\x07\\n" in text


def test_an_unfinished_sync_is_pointed_out(berth, save):
    run = berth("replay", save("log", {"type": "SYNC_STARTED", "full": True}, node("n1"), pod("a")))
    assert "has not ended" in run.stderr
    assert "Not tried yet." in run.stdout


def test_a_closed_pipe_ends_the_command_quietly(save, tmp_path):
    log = tmp_path / save("log", node("n1"), pod("a"))
    with subprocess.Popen(
        [*COMMAND, "replay", log, "-o", "jsonl"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_a_full_disk_is_one_message(save, tmp_path):
    def with_no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    log = save("log", node("n1"), pod("a"))
    command = [*COMMAND, "replay", log, "--journal", "out"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, preexec_fn=with_no_room)
    assert (run.returncode, run.stderr) == (2, "error: cannot write the output: File too large\n")
    assert [path.name for path in tmp_path.iterdir()] == ["log"]


def test_a_long_run_shows_progress_and_ctrl_c_ends_it_quietly(tmp_path):
    command = [*COMMAND, "replay", "-", "--journal", tmp_path / "out"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **pipes
    ) as process:
        assert process.stderr.readline() == b"progress: reading the input\n"
        process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stdout.read(), process.stderr.read()) == (130, b"", b"")
    assert not list(tmp_path.iterdir())


def test_the_version_and_every_commands_help(berth):
    assert berth("--version").stdout == f"berth {__version__}\n"
    run = berth("--help")
    assert (run.returncode, "Decide on recorded events" in run.stdout) == (0, True)
