"""Against what kube-controller-manager 1.34.3 did with the same events."""

import gzip
import json
from collections import defaultdict
from datetime import datetime, timedelta
from itertools import groupby
from pathlib import Path

import pytest

from berth.lifecycle import Lifecycle
from berth.model.records import Evicted, Tainted, Untainted
from tests.support.story import START, Story, events_of, seconds_of

STORIES = sorted((Path(__file__).parents[1] / "data/stories/lifecycle").glob("*.json.gz"))
# The controller polls every 5 s, and the recording every second.
SLACK_SECONDS = 7


def by_zone(changes):
    """Nodes of one zone that fail together are interchangeable."""
    seconds = defaultdict(list)
    for second, kind, node, what in changes:
        seconds[kind, node[0], what.removesuffix(f"-{node}")].append(second)
    return seconds


def described(record):
    what = record.pod if isinstance(record, Evicted) else record.taint.identity
    return seconds_of(record), type(record).__name__, record.node, what


@pytest.mark.parametrize("path", STORIES, ids=lambda path: path.name.removesuffix(".json.gz"))
def test_taints_and_evictions_come_when_the_controller_made_them(path):
    recording = json.loads(gzip.decompress(path.read_bytes()))
    instants = [
        (datetime.fromisoformat(time), events_of(*events))
        for time, events in groupby(recording["events"], lambda event: event["time"])
    ]
    story = Story([Lifecycle])
    story.replay.run(instants, until=START + timedelta(seconds=recording["seconds"]))

    got = by_zone(map(described, story.records(Tainted | Untainted | Evicted)))
    want = by_zone(
        (each["second"], each["type"], each["node"], each["what"]) for each in recording["expected"]
    )
    assert got == {group: pytest.approx(seconds, abs=SLACK_SECONDS) for group, seconds in want.items()}
