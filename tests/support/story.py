"""Tells a story to the real services in replay, and keeps their journal."""

import json
from datetime import UTC, datetime, timedelta

from berth.model.codec import convert
from berth.model.config import Config
from berth.model.decoding import decode_events
from berth.replay.shell import Replay
from berth.roster import SERVICES

START = datetime(2026, 1, 1, tzinfo=UTC)


def events_of(*documents):
    return [event for document in documents for event in decode_events(json.dumps(document).encode())]


def config_of(**parts):
    """The parts are `scheduler`, `descheduler` and `settings`, each as its YAML document reads."""
    return convert(parts, Config)


def seconds_of(record):
    return (record.time - START).total_seconds()


class Story:
    def __init__(self, services=SERVICES, world=None, **config):
        self.journal = []
        self.on_record = lambda record, changes: None
        self.replay = Replay(config_of(**config), services, world, [self._keep])
        self.cluster = self.replay.cluster

    def _keep(self, record, changes):
        self.journal.append(record)
        self.on_record(record, changes)

    def at(self, second, *documents):
        """These events happen together, and the services run until they are quiet."""
        self.replay.play(START + timedelta(seconds=second), events_of(*documents))
        return self

    def run_out(self):
        self.replay.run_out()
        return self

    def records(self, kind, pod=None):
        found = [record for record in self.journal if isinstance(record, kind)]
        return [record for record in found if pod is None or record.pod == _key(pod)]

    def pod(self, name):
        return self.cluster.pods[_key(name)]

    def node_of(self, name):
        return self.pod(name).node or None


def _key(name):
    return name if "/" in name else f"default/{name}"
