"""`berth record`, and what reads its files."""

import json
import subprocess
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from berth.bridge import reading
from berth.bridge.kubeconfig import find_kubeconfig
from berth.bridge.recording import present_of
from berth.inputs import read_instants
from berth.model.config import AdmissionSettings
from berth.model.records import Tainted
from tests.bridge.proxy import status
from tests.bridge.support import as_bridge, command, lease, pod
from tests.support.broker import wait_for
from tests.support.live import BERTH
from tests.support.objects import make, node
from tests.support.story import Story

SECRET = "hunter2"
GAP = "berth/record/gap"


class Recording:
    def __init__(self, path):
        self.path = path
        self.warnings = ""

    def lines(self, kind=None, source=None):
        lines = map(json.loads, self.path.read_text().split("\n")[:-1])
        return [line for line in lines if kind in (None, line["type"]) and source in (None, line["source"])]

    def changes(self, kind):
        objects = [line for line in self.lines() if line.get("object", {}).get("kind") == kind]
        return [(line["type"], line["object"]["metadata"]["name"]) for line in objects]

    def wait_for_step(self, times=1):
        wait_for(lambda: len(self.lines("SYNC_ENDED", GAP)) >= times, "the recording to be in step")


@contextmanager
def recording(kubeconfig, folder):
    made = Recording(folder / "recording.jsonl")
    with made.path.open("wb") as out:
        process = subprocess.Popen(
            [*BERTH, "record", "--kubeconfig", kubeconfig], stdout=out, stderr=subprocess.PIPE
        )
    try:
        made.wait_for_step()
        yield made
    finally:
        process.terminate()
        made.warnings = process.communicate(timeout=60)[1].decode()
    assert process.returncode == 0, made.warnings


def decisions(*arguments):
    return [json.loads(line) for line in command("replay", *arguments, "-o", "jsonl").stdout.splitlines()]


def test_a_recording_has_times_and_no_secrets_and_is_only_observed(plane, proxy, tmp_path):
    hidden = {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": SECRET}}
    container = {
        "name": "main",
        "image": "app:1",
        "env": [{"name": "KEY", "value": SECRET}],
        "args": [SECRET],
    }
    template = {"metadata": hidden | {"labels": {"a": "b"}}, "spec": {"containers": [container]}}
    spec = {"replicas": 0, "selector": {"matchLabels": {"a": "b"}}, "template": template}
    plane.create(node("n1"), pod("listed", metadata=hidden, containers=[container], on="n1"))
    plane.create(make("Deployment", "web", "apps/v1", metadata=hidden, spec=spec))

    with recording(as_bridge(plane, proxy), tmp_path) as made:
        plane.create(pod("watched", metadata=hidden, containers=[container]))
        plane.delete("Pod", "listed")
        wait_for(lambda: ("DELETED", "listed") in made.changes("Pod"), "the deletion")

    assert made.changes("Pod")[:2] == [("ADDED", "listed"), ("ADDED", "watched")]
    assert made.changes("Deployment")[0] == ("ADDED", "web")
    assert SECRET not in made.path.read_text()
    times = [datetime.fromisoformat(line["time"]) for line in made.lines()]
    assert times == sorted(times)
    assert (made.warnings, proxy.count("^(?!GET)")) == ("", 0)
    assert [(each["pod"], each["advisory"]) for each in decisions(made.path)] == [("default/watched", True)]
    anew = {(each["pod"], each.get("advisory")) for each in decisions(made.path, "--reschedule")}
    assert anew == {("default/listed", None), ("default/watched", None)}


def test_a_kind_that_may_not_be_read_is_noted_and_a_gap_is_not_silence(plane, proxy, tmp_path):
    plane.create(node("n1"), lease("n1"), node("n2"), lease("n2"))
    proxy.fail(r"/jobs\?limit", status(403))
    proxy.fail(r"/services\?watch", status(403))
    with recording(as_bridge(plane, proxy), tmp_path) as made:
        # After the start, a refusal is an outage like any other.
        mend = proxy.fail("watch=true", status(403))
        proxy.drop_watches()
        wait_for(lambda: proxy.count(r"/pods\?watch") > 2, "tries to watch again")
        mend()
        made.wait_for_step(2)
        plane.create(pod("later"))
        wait_for(lambda: made.changes("Pod"), "the watch to carry on")

    assert [line["what"] for line in made.lines("SKIP")] == ["Job", "Service"]
    assert "warning: may not list jobs, so berth goes on without them" in made.warnings
    assert "Job" not in made.lines("SYNC_STARTED", "berth/record")[0]["kinds"]

    # The same recording, had the gap lasted an hour.
    lines = made.lines()
    back = max(index for index, line in enumerate(lines) if line["type"] == "SYNC_ENDED") - 1
    for line in lines[back:]:
        line["time"] = (datetime.fromisoformat(line["time"]) + timedelta(hours=1)).isoformat()

    def taints_in(lines):
        (path := tmp_path / "stretched.jsonl").write_text("\n".join(map(json.dumps, lines)))
        story = Story()
        story.replay.run(read_instants([str(path)]))
        return story.records(Tainted)

    assert not taints_in(lines)
    assert taints_in(line for line in lines if line["type"] != "ALIVE")


def test_a_listing_is_read_in_pages(plane, proxy, monkeypatch):
    plane.create(*(node(f"n{number}") for number in range(7)), lease("n1"))
    monkeypatch.setattr(reading, "PAGE_SIZE", 3)
    proxy.fail(r"/nodes\?limit=3&continue=.", status(429), times=1)
    time, events = present_of(find_kubeconfig(str(as_bridge(plane, proxy)), None), AdmissionSettings(), print)
    kinds = [event.object.kind for event in events]
    assert (kinds.count("Node"), kinds.count("Lease"), proxy.count(r"/nodes\?limit")) == (7, 0, 4)
    assert time <= datetime.now(UTC)


def test_the_simulators_recordings_load(tmp_path):
    gone = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "old", "namespace": "default"}}
    web = pod("web", cpu="3", schedulerName="default-scheduler")
    changes = [("Add", node("n1")), ("Add", pod("old", cpu="3", on="n1")), ("Update", web), ("Delete", gone)]
    lines = [
        {"time": f"2026-01-01T09:0{minute}:00.123456789+09:00", "event": event, "resource": resource}
        for minute, (event, resource) in enumerate(changes)
    ]
    (path := tmp_path / "record.jsonl").write_text("\n".join(map(json.dumps, lines)))
    made = decisions(path)
    assert [each["type"] for each in made] == ["Unschedulable", "Requeued", "Bound"]
    assert made[-1]["time"].startswith("2026-01-01T00:03:00")
