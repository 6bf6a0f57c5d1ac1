import gzip
import json
from pathlib import Path

import pytest

from berth.model import snapshot
from berth.model.cluster import Cluster
from berth.model.fold import fold
from tests.support.live import Live
from tests.support.objects import node, pod
from tests.verify.journals import documents_of, first, small_story

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    "arguments",
    [
        [EXAMPLES / "zone-outage"],
        [EXAMPLES / "zone-outage", "--observe", "--until", "20m"],
        [EXAMPLES / "descheduling/cluster.yaml", "--config", EXAMPLES / "descheduling/policy.yaml"],
    ],
)
def test_what_replay_writes_passes(berth, arguments):
    assert berth("replay", *arguments, "--journal", "out.jsonl").returncode == 0
    result = berth("verify", "out.jsonl")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.startswith("OK: ")


def test_a_journal_passes_however_it_was_saved(berth, tmp_path):
    text = "".join(json.dumps(each, indent=2) + "\n" for each in documents_of(small_story().journal))
    (tmp_path / "saved").write_bytes(gzip.compress(text.replace("\n", "\r\n").encode("utf-8-sig")))
    assert berth("verify", "saved").stdout == berth("verify", "-", stdin=text).stdout != ""


def test_a_fault_exits_1_and_is_named_as_plain_text(berth, save):
    journal = documents_of(small_story().journal)
    bound = first(journal, "Bound")
    bound["node"] = "\x1b[2J"
    result = berth("verify", save("journal", *journal))
    assert result.returncode == 1
    assert result.stdout.startswith(f"FAILED at record {bound['seq']}: Bound default/a on \\x1b[2J")


def test_a_trimmed_journal_says_what_it_cannot_check(berth, save):
    records, cluster = small_story().journal, Cluster()
    for record in records[:12]:
        fold(cluster, record)
    chunks = map(json.loads, snapshot.dump(cluster))
    result = berth("verify", save("journal", *chunks, *documents_of(records[12:])))
    assert result.returncode == 0
    assert "after the snapshot of record 12" in result.stdout
    assert "unchecked: 5 proposals in epoch 5 of scheduler: it began before the journal" in result.stdout


@pytest.mark.parametrize(
    ("documents", "complaint"),
    [
        ([], "the journal is empty"),
        ([node("n1")], "line 1 is not a record"),
        ([first(documents_of(small_story().journal), "Bound")], "decisions alone"),
        ([documents_of(small_story().journal)[0] | {"format": 2}], "format 2"),
        ([{"type": "Snapshot", "format": 1}], "the snapshot is damaged"),
    ],
)
def test_what_is_no_journal_exits_2(berth, save, documents, complaint):
    result = berth("verify", save("file", *documents))
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith("error: file: ")
    assert complaint in result.stderr


@pytest.mark.parametrize("arguments", [[], ["absent"], ["absent", "--cluster", "c"]])
def test_bad_usage_exits_2(berth, arguments):
    result = berth("verify", *arguments)
    assert result.returncode == 2
    assert "Traceback" not in result.stderr


def test_a_live_journal_passes_across_a_restart(broker, tmp_path):
    with Live(broker, tmp_path) as live:
        process = live.run("all")
        live.send(node("n1"), *(pod(f"early-{number}") for number in range(10)))
        live.wait_to_read("bindings", 10)
        process.terminate()
        live.run("all")
        live.send(*(pod(f"late-{number}") for number in range(10)))
        live.wait_to_read("bindings", 20)
        assert "20 bindings" in live.berth("verify").stdout
