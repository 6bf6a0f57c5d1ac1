"""Runs the services over recorded events, with no broker and no waiting."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from typing import Protocol

from msgspec.structs import replace

from berth import __version__
from berth.admission import Admission
from berth.admission.service import PARTIAL_SYNC_PATIENCE, Sink
from berth.model.cluster import Cluster
from berth.model.config import Config
from berth.model.events import Apply, Delete, EndSync, Event, Instant, StartSync, Undo
from berth.model.node import Lease
from berth.model.records import REPLAY_INSTANCE, Record, Started
from berth.model.service import Errand, Service
from berth.model.state import Change
from berth.replay.recorded import BRACKET_SOURCE, RecordedUndo


class World(Protocol):
    """Whatever answers decisions with events: kubelets and workload controllers."""

    def observe(self, record: Record, changes: Sequence[Change]) -> None: ...
    def events(self) -> list[Event]: ...
    def next_due(self) -> datetime | None: ...
    def next_routine(self) -> datetime | None: ...


class Replay:
    """The services share one fold, and each proposal is judged as soon as it is made."""

    def __init__(
        self,
        config: Config,
        services: Sequence[type[Service]],
        world: Callable[[Cluster], World] | None = None,
        sinks: Sequence[Sink] = (),
        cluster: Cluster | None = None,
    ) -> None:
        self.cluster = cluster or Cluster()
        self.admission = Admission(self.cluster, self._publish)
        self.services: list[Service] = []
        # The sweep is a live deployment's safety net. Here it would only hide a lost wake-up.
        self._config = replace(config, settings=replace(config.settings, sweep_seconds=0))
        self._service_types = services
        self._make_world = world
        self._world: World | None = None
        self._sinks = list(sinks)
        self._started = False
        self._last_input_at = self.cluster.time

    def run(self, instants: Iterable[Instant], until: datetime | None = None) -> None:
        """Play the instants, then run on to `until`, or until nothing is due."""
        for time, events in instants:
            if until is not None and time > until:
                break
            self.play(time, events)
        if until is None:
            self.run_out()
        else:
            self.play(until, [])
        self.admission.checkpoint({})

    def play(self, time: datetime, events: Sequence[Event]) -> None:
        """Meet every deadline before `time`, then admit its events and run until quiet."""
        while (deadline := self._next_deadline(routine=True)) and deadline < time:
            self._step(deadline, ())
        events, early_undos = self._apart_from_early_undos(events)
        if events:
            self._last_input_at = time
        self._step(time, events)
        if early_undos:
            self._step(time, [self._resolved(undo) for undo in early_undos])

    def run_out(self) -> None:
        """No input is left to hear heartbeats from, so this stretch is not the nodes' silence."""
        if abandoned := self._partial_syncs():
            self._step(self.admission.now, [EndSync(source=source) for source in abandoned])
        if self._started:
            self.admission.tick(drained=False, last=True)
            self._run_until_quiet()
        while self._next_deadline(routine=False) and (deadline := self._next_deadline(routine=True)):
            self._step(deadline, (), listening=False)

    def _apart_from_early_undos(self, events: Sequence[Event]) -> tuple[list[Event], list[Event]]:
        """An undo that shares its decision's time has to wait until that decision has been made."""
        ready: list[Event] = []
        early: list[Event] = []
        for event in map(self._resolved, events):
            is_early = event.seq > self.cluster.seq if type(event) is Undo else type(event) is RecordedUndo
            (early if is_early else ready).append(event)
        return ready, early

    def _resolved(self, event: Event) -> Event:
        return event.resolved(self.cluster) if type(event) is RecordedUndo else event

    def _step(self, time: datetime, events: Sequence[Event], *, listening: bool = True) -> None:
        self.admission.advance(time)
        if not self._started:
            self._start()
        self._admit(events)
        # Services learn the time from records, so an instant that made none needs a tick. A tick is also
        # when admission gives up on an abandoned sync.
        if self.admission.has_heartbeats or self.cluster.syncs or self.cluster.time < self.admission.now:
            self.admission.tick(drained=listening)
        self._run_until_quiet()

    def _run_until_quiet(self) -> None:
        while self._let_world_answer() or any(map(self._let_decide, self.services)):
            pass

    def _start(self) -> None:
        self._started = True
        self.admission.start(REPLAY_INSTANCE, self._config)
        if self._make_world:
            self._world = self._make_world(self.cluster)
            self._sinks.append(self._world.observe)
        for service_type in self._service_types:
            previous = self.cluster.epochs.get(service_type.name)
            self.admission.judge(
                Started(service_type.name, REPLAY_INSTANCE, __version__, previous.seq if previous else 0)
            )
            self.services.append(service_type(self.cluster))
            self._sinks.append(self.services[-1].observe)

    def _admit(self, events: Sequence[Event]) -> None:
        bracketed = sum(map(_changes_objects, events)) > 1
        if bracketed:
            self.admission.admit(StartSync(source=BRACKET_SOURCE))
        for event in events:
            self.admission.admit(event)
        if bracketed:
            self.admission.admit(EndSync(source=BRACKET_SOURCE))

    def _let_world_answer(self) -> bool:
        events = self._world.events() if self._world and not self.cluster.syncs else []
        self._admit(events)
        return bool(events)

    def _let_decide(self, service: Service) -> bool:
        before = self.cluster.seq
        while True:
            while proposal := service.propose():
                self.admission.judge(proposal)
            if not (errands := service.take_errands()):
                return self.cluster.seq > before
            _await_all(errands)

    def _next_deadline(self, *, routine: bool) -> datetime | None:
        timed: list[Service | World] = [*self.services, *([self._world] if self._world else [])]
        deadlines = [each.next_due() for each in timed]
        if routine:
            deadlines += [each.next_routine() for each in timed]
            if self.cluster.syncs and self._partial_syncs():
                deadlines.append(self._last_input_at + PARTIAL_SYNC_PATIENCE + timedelta(seconds=1))
        return min((due for due in deadlines if due and due > self.admission.now), default=None)

    def _partial_syncs(self) -> list[str]:
        return [source for source, sync in self.cluster.syncs.items() if not sync.full]

    def _publish(self, record: Record, changes: Sequence[Change]) -> None:
        for sink in self._sinks:
            sink(record, changes)


def _changes_objects(event: Event) -> bool:
    """Heartbeats and the like need no sync around them."""
    return not isinstance(event.object, Lease) if isinstance(event, Apply) else isinstance(event, Delete)


def _await_all(errands: Sequence[Errand]) -> None:
    """One after another, so that their results come in the same order on every run."""
    import asyncio  # Few replays need it, and it is slow to import.

    async def in_order() -> None:
        for errand in errands:
            await errand

    asyncio.run(in_order())
