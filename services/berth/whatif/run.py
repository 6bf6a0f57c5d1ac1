"""One replay, with the scenario played into it at the fork."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from msgspec.structs import replace

from berth.descheduler import Descheduler
from berth.descheduler.node_selector import parse_selector
from berth.inputs.standing import unreachable
from berth.model.cluster import Cluster
from berth.model.config import Config
from berth.model.errors import BadInputError
from berth.model.events import Apply, Event
from berth.model.node import Node
from berth.model.records import Decision, Evicted, Record
from berth.model.state import Change
from berth.replay.rescheduling import without_placements
from berth.replay.shell import Replay
from berth.replay.tally import Tally
from berth.roster import SERVICES
from berth.standins import StandIns
from berth.whatif.additions import applied
from berth.whatif.drain import Drain, cordoned
from berth.whatif.failure import Failure
from berth.whatif.meter import Meter
from berth.whatif.sequel import Sequel
from berth.wording import a_few


@dataclass(frozen=True)
class Changes:
    """`drain` and `fail` are label selectors or names of nodes."""

    drain: Sequence[str] = ()
    fail: Sequence[str] = ()
    add: Sequence[Event] = ()

    def __bool__(self) -> bool:
        return bool(self.drain or self.fail or self.add)


class Run:
    """`opening` is the config up to the fork."""

    def __init__(
        self, name: str, opening: Config, config: Config, changes: Changes, *, reschedule: bool
    ) -> None:
        self.name, self.changes = name, changes
        self.cluster, self.tally, self.meter = Cluster(), Tally(), Meter()
        self.drain: Drain | None = None
        self.failure: Failure | None = None
        self._opening, self._config, self._reschedule = opening, config, reschedule
        self._sequel: Sequel | None = None
        self._script: deque[tuple[datetime, Callable[[], Iterable[Event]]]] = deque()
        self._replay = self._new_replay(opening)

    def play(self, time: datetime, events: list[Event]) -> None:
        if self._reschedule:
            [(_, events)] = without_placements([(time, events)], self._config)
        if self._sequel:
            # What has been evicted by then decides what the events mean.
            if events and (just_before := time - timedelta.resolution) > self.cluster.time:
                self._replay.play(just_before, [])
            events = list(self._sequel.rewritten(events))
        self._replay.play(time, events)

    def run_out(self) -> None:
        self._replay.run_out()

    def fork(self) -> None:
        """The changes are made once the run moves on."""
        cluster, changes = self.cluster, self.changes
        self.meter.read(cluster.time)
        if self._config != self._opening:
            # A restart is an outage to lifecycle, and these ticks make it one of no length.
            self._replay.admission.tick(drained=not cluster.input_ended)
            self._replay = self._new_replay(self._config)
            self._replay.play(cluster.time, [])
            self._replay.admission.tick()
        drained, failed = (
            _selected(cluster, changes.drain, "--drain"),
            _selected(cluster, changes.fail, "--fail"),
        )
        self._sequel = Sequel(cluster, drained, set(failed))
        self._script.append(
            (cluster.time, lambda: self._edited(drained, cordoned) + list(applied(cluster, changes.add)))
        )
        if drained:
            self.drain = Drain(cluster, drained)
        if failed:
            self.failure = Failure(cluster, failed)
            self._script.append((self.failure.noticed_at, lambda: self._edited(failed, unreachable)))

    def _edited(self, names: Iterable[str], edit: Callable[[Node], Node]) -> list[Event]:
        nodes = (edit(self.cluster.nodes[name].node) for name in names if name in self.cluster.nodes)
        return [
            Apply(replace(node, metadata=replace(node.metadata, resource_version="")), simulated=True)
            for node in nodes
        ]

    def _observe(self, record: Record, changes: Sequence[Change]) -> None:
        for watcher in (self.drain, self.failure):
            if watcher:
                watcher.observe(changes)
        if self._sequel and type(record) is Evicted:
            self._sequel.evicted(record)

    def _new_replay(self, config: Config) -> Replay:
        run, script = self, self._script

        class Scripted(StandIns):
            def events(self) -> list[Event]:
                while script and script[0][0] <= run.cluster.time:
                    if events := list(script.popleft()[1]()):
                        return events
                return super().events()

            def next_due(self) -> datetime | None:
                return min(filter(None, (super().next_due(), script[0][0] if script else None)), default=None)

        class Draining(Descheduler):
            """Admission holds this service's evictions to the disruption budgets."""

            def decide(self) -> Sequence[Decision]:
                eviction = run.drain.next_eviction() if run.drain else None
                return (eviction,) if eviction else super().decide()

        services = [Draining if service is Descheduler else service for service in SERVICES]
        sinks = (self.tally.observe, self.meter.observe, self._observe)
        return Replay(config, services, Scripted, sinks, self.cluster)


def _selected(cluster: Cluster, selectors: Sequence[str], option: str) -> list[str]:
    names: dict[str, None] = {}
    for text in selectors:
        found = [text] if text in cluster.nodes else _matching(cluster, text, option)
        names |= dict.fromkeys(found)
    return list(names)


def _matching(cluster: Cluster, text: str, option: str) -> list[str]:
    try:
        selector = parse_selector(text)
    except BadInputError:
        selector = None
    if selector is None or not selector.requirements:
        raise BadInputError(
            f"`{option}`: {text!r} is not a node's name, or a selector like `a=b` or `a in (b, c)`"
        )
    if found := sorted(name for name, node in cluster.nodes.items() if selector.matches(node.labels)):
        return found
    words = {word for each in selector.requirements for word in (each.key, *each.values)}
    labels = {label for node in cluster.nodes.values() for label in node.labels.items()}
    close = [each for each in labels if each[1] in words] or [each for each in labels if each[0] in words]
    hint = f"; nodes have {a_few(sorted(map('='.join, close)))}" if close else ""
    raise BadInputError(
        f"`{option}`: {text!r} matches no node{hint if cluster.nodes else ': the input has none'}"
    )
