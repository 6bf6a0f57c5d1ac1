"""`berth serve` and its API, over HTTP."""

import json
import socket
import subprocess
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from msgspec.structs import replace

from berth.history.hosts import Hosts
from berth.model.codec import encode
from berth.model.records import Bound
from berth.model.snapshot import dump
from tests.history.logs import eventful, folded
from tests.support.live import BERTH


def get(address, path, method="GET", **headers):
    connection = HTTPConnection(urlsplit(address).netloc, timeout=60)
    connection.request(method, f"/{path}", headers=headers)
    reply = connection.getresponse()
    body = reply.read()
    connection.close()
    return reply, json.loads(body) if reply.getheader("Content-Type") == "application/json" else body


@pytest.fixture(scope="module")
def records():
    """berth would never bind `early` to `b`, which is too small for it."""
    journal = eventful().journal
    return [
        replace(each, node="b") if getattr(each, "pod", "") == "default/early" else each for each in journal
    ]


@pytest.fixture(scope="module")
def journal(records, tmp_path_factory):
    path = tmp_path_factory.mktemp("serve") / "journal.jsonl"
    path.write_bytes(b"\n".join(map(encode, records)))
    return path


@pytest.fixture(scope="module")
def address(serve, journal):
    return serve(journal)


def early_at_second_5(address):
    return get(address, "api/pod?name=default/early&time=2026-01-01T00:00:05Z")[1]


def test_a_journal_is_shown_as_recorded(address, records):
    log, early = get(address, "api/log")[1], early_at_second_5(address)

    assert (log["name"], log["live"], log["simulated"]) == ("journal.jsonl", False, False)
    assert (log["first"]["seq"], log["last"]["seq"]) == (1, len(records))
    assert early["explanation"]["node"] == "b"
    assert not any(line["simulated"] for line in early["story"]["lines"])
    assert early["explanation"]["ranking"]["basis"] is None, "no scores lead to that node"


def test_a_journal_with_a_config_is_decided_anew(serve, journal, tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text("apiVersion: berth/v1\nkind: BerthConfiguration\n")
    early = early_at_second_5(serve(journal, "--config", config))

    assert early["explanation"]["node"] == "a"
    assert [(line["type"], line["simulated"]) for line in early["story"]["lines"][:2]] == [
        ("Applied", False),
        ("Bound", True),
    ]


def test_a_trimmed_journal_on_standard_input_starts_at_its_snapshot(serve, records, tmp_path):
    cut = next(each.seq for each in records if isinstance(each, Bound))
    path = tmp_path / "trimmed.jsonl"
    path.write_bytes(b"\n".join([*dump(folded(records[:cut])), *map(encode, records[cut:])]))
    with path.open() as trimmed:
        address = serve("-", stdin=trimmed)

    assert get(address, "api/log")[1]["first"] == {"seq": cut, "time": "2026-01-01T00:00:00Z"}
    assert get(address, f"api/cluster?seq={cut}")[1]["placed"] == 1
    assert early_at_second_5(address)["explanation"]["node"] == "b"


@pytest.mark.parametrize(
    ("path", "status", "complaint"),
    [
        ("cluster?seq=0", 404, "which are records 1 to"),
        (f"cluster?seq={10**19}", 404, "not among those"),
        ("cluster?seq=soon", 400, "seq"),
        ("cluster?time=2025-01-01T00:00:00Z", 404, "not among those"),
        ("cluster?time=0001-01-01T00:00:00%2B23:00", 404, "not among those"),
        ("cluster?time=2026-01-01T00:00:00", 400, "timezone"),
        ("cluster?seq=1&time=2026-01-01T00:00:00Z", 400, "not both"),
        ("cluster?at=3", 400, "unknown field `at`"),
        ("pod?name=default/nobody", 404, "no pod default/nobody"),
        ("node?name=%ff%00", 404, "no node"),
    ],
)
def test_a_question_with_no_answer_is_told_why(address, path, status, complaint):
    reply, body = get(address, f"api/{path}")
    assert reply.status == status
    assert complaint in body["error"]


def test_every_moment_has_an_answer(address, records):
    for seq in range(1, len(records) + 1):
        for path in ("cluster?", "pod?name=default/big&", "node?name=a&", "search?q=a&"):
            assert get(address, f"api/{path}seq={seq}")[0].status == 200


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:9000", "127.0.0.1:1", "[::1]:8642"])
def test_loopback_names_are_answered_on_any_forwarded_port(address, host):
    assert get(address, "api/log", Host=host)[0].status == 200


@pytest.mark.parametrize("host", ["berth.example", "127.0.0.1.example:80", "localhost.example", "a:b:c", ""])
def test_any_other_name_is_refused(address, host):
    assert {get(address, path, Host=host)[0].status for path in ("", "api/log", "metrics")} <= {400, 421}


@pytest.mark.parametrize(
    ("bound", "allowed", "answered"),
    [
        ("127.0.0.1", "", {"localhost"}),
        ("::1", "Berth.example, other.example", {"localhost", "berth.example"}),
        ("0.0.0.0", "", {"localhost", "berth.example", "foreign.example", "192.0.2.1"}),
        ("0.0.0.0", "localhost", {"localhost", "192.0.2.1"}),
    ],
)
def test_names_can_be_allowed_on_loopback_and_limited_elsewhere(monkeypatch, bound, allowed, answered):
    monkeypatch.setenv("BERTH_ALLOWED_HOSTS", allowed)
    names = ("localhost", "berth.example", "foreign.example", "192.0.2.1")
    assert set(filter(Hosts([bound]).include, names)) == answered


@pytest.mark.parametrize("path", ["", "app.js", "api/log", "api/pod", "nowhere", "healthz", "readyz"])
def test_every_answer_forbids_outside_and_inline_content(address, path):
    reply, _ = get(address, path)
    assert reply.getheader("Content-Security-Policy").startswith("default-src 'none'; script-src 'self';")
    assert reply.getheader("X-Content-Type-Options") == "nosniff"


def test_it_is_read_only_and_serves_no_other_file(address):
    assert get(address, "api/log", "POST")[0].status == 405
    assert get(address, "../web.py")[0].status == 404


def test_a_port_in_use_and_a_broken_journal_are_named(journal, tmp_path):
    def complaint(*arguments):
        done = subprocess.run(
            [*BERTH, "serve", *map(str, arguments)], capture_output=True, text=True, timeout=120
        )
        assert (done.returncode, done.stdout) == (2, "")
        return done.stderr

    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot listen on 127.0.0.1" in complaint(journal, "--port", taken.getsockname()[1])
    lines = journal.read_bytes().splitlines()
    (tmp_path / "holed.jsonl").write_bytes(b"\n".join(lines[:20] + lines[21:]))
    assert "from record 20 to record 22" in complaint(tmp_path / "holed.jsonl", "--port", 0)
