"""Turns a journal back into the events that made it, so that berth can decide anew."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain, groupby

import msgspec

from berth.admission.defaults import with_cluster_defaults
from berth.inputs.json_documents import Document
from berth.inputs.standing import events_for, heartbeat_of, held_by, silent_nodes_as_down, undefaulted
from berth.model import records, snapshot
from berth.model.cluster import Cluster
from berth.model.codec import encode
from berth.model.complaints import reason_of
from berth.model.config import Config
from berth.model.errors import BrokenJournalError
from berth.model.events import Alive, Apply, Delete, EndSync, Event, Instant, Skip, StartSync
from berth.model.fold import fold
from berth.model.meta import ObjectMeta
from berth.model.pod import Pod
from berth.model.records import Record
from berth.model.state import Change
from berth.model.storage import PersistentVolumeClaim
from berth.model.timestamps import check_time
from berth.replay.recorded import BRACKET_SOURCE, RecordedUndo

# A source that promises to be heard each second, and is not, stands for a stretch when berth did not listen.
_STOP_LISTENING = Alive(1, source="berth/journal")
_LISTEN_AGAIN = Alive(0, source="berth/journal")
_FAULTS = (BrokenJournalError, ValueError, RecursionError, LookupError, AssertionError)


class _Numbered(msgspec.Struct):
    type: str
    seq: int
    time: str


def is_record(document: bytes) -> bool:
    """Events have types in capitals, as in `UNDO`, which also has a `seq`."""
    try:
        return not msgspec.json.decode(document, type=_Numbered).type.isupper()
    except (ValueError, RecursionError):
        return False


def _from_its_start(name: str, documents: Iterator[Document]) -> tuple[Cluster, Iterator[Document]]:
    try:
        return snapshot.start_of(documents)
    except BrokenJournalError as error:
        raise BrokenJournalError(f"{name}: {error}") from None


def _decoded(document: bytes) -> Record:
    record = records.decode_record(document)
    check_time("time", record.time)
    return record


def _fold(cluster: Cluster, record: Record) -> Sequence[Change]:
    if record.time and record.time < cluster.time:
        raise BrokenJournalError("the journal's time goes back")
    return fold(cluster, record)


class Journal:
    """Decisions and the stand-ins' events are left out: both are made again."""

    def __init__(self, name: str, documents: Iterable[Document]) -> None:
        self._name = name
        self._cluster, self._documents = _from_its_start(name, iter(documents))
        self._start = (self._cluster.time, list(events_for(self._cluster))) if self._cluster.seq else None
        self._records = self._folded(self._documents)
        self.config: Config | None = None
        self._opening = [] if self._start else self._up_to_first_object()
        self.config = self._cluster.config
        # The journal as recorded: the cluster before `as_recorded`, which `fold` moves on.
        self.cluster = self._cluster if self._start else Cluster()
        self.start = (self._opening and self._opening[0][0].time) or self.cluster.time

    def as_recorded(self) -> Iterator[Record]:
        """In place of `instants`: every record, each of which the caller must `fold`."""
        opening, self._opening = self._opening, []
        yield from (record for record, _ in opening)
        if opening and self._cluster.input_ended:
            return  # It ended without a single object.
        for line, document in self._documents:
            try:
                record = _decoded(document)
            except _FAULTS as error:
                raise self._broken(f"line {line}", error) from None
            yield record

    def fold(self, record: Record) -> Sequence[Change]:
        try:
            return _fold(self.cluster, record)
        except _FAULTS as error:
            raise self._broken(f"record {record.seq}", error) from None

    def fold_to(self, until: datetime | None) -> Iterator[Record]:
        """Folds the records up to then, or to the end, and returns the rest."""
        unread = self.as_recorded()
        for record in unread:
            if until and record.time and record.time > until:
                return chain([record], unread)
            self.fold(record)
        return unread

    def skip_to(self, until: datetime | None) -> None:
        """Before `instants`: what was decided up to then stands as fact."""
        rest = self.fold_to(until)
        self._cluster = self.cluster
        self._records = self._folded((record.seq, encode(record)) for record in rest)
        self._start = self.cluster.time, [*events_for(self.cluster), *silent_nodes_as_down(self.cluster)]

    def _up_to_first_object(self) -> list[tuple[Record, list[Event]]]:
        """Admission opens every journal with a config, which a bridge's terms may then replace."""
        opening = []
        for record, events in self._records:
            opening.append((record, events))
            if isinstance(record, records.Applied):
                break
        return opening

    def instants(self) -> Iterator[Instant]:
        previous, listening = None, True
        if self._start:
            yield self._start
            previous, self._start = self._start[0], None
        for time, group in groupby(chain(self._opening, self._records), key=lambda each: each[0].time):
            made = list(group)
            events = [event for _, own in made for event in own]
            # A tick speaks of the time since the one before, so only an instant's first says anything.
            tick = next((record for record, _ in made if isinstance(record, records.Tick)), None)
            if tick and previous and tick.listening != listening:
                listening = tick.listening
                yield previous, [_LISTEN_AGAIN if listening else _STOP_LISTENING]
            if time and (events or tick):
                yield time, events
                previous = time

    def _folded(self, documents: Iterable[Document]) -> Iterator[tuple[Record, list[Event]]]:
        """Each record with its events, up to where the input ended."""
        for line, document in documents:
            try:
                record = _decoded(document)
                if isinstance(record, records.BaseDecision) and not self._cluster.seq:
                    raise BrokenJournalError("these are decisions alone; `--journal` writes a whole journal")
                events = self._events_behind(record)
                _fold(self._cluster, record)
            except _FAULTS as error:
                raise self._broken(f"line {line}", error) from None
            if self._cluster.input_ended:
                return
            yield record, events

    def _broken(self, where: str, error: Exception) -> BrokenJournalError:
        if isinstance(error, LookupError | AssertionError):
            return BrokenJournalError(
                f"{self._name}: {where}: the record does not follow from those before it"
            )
        return BrokenJournalError(f"{self._name}: {where}: {reason_of(error)}")

    def _events_behind(self, record: Record) -> list[Event]:
        match record:
            case records.Applied(simulated=False) if not self._only_defaults(record):
                sent = undefaulted(record.object) if record.provisional else record.object
                return [Apply(sent, source=record.source)]
            case records.Deleted(simulated=False):
                namespace, _, name = record.key.rpartition("/")
                return [Delete(record.kind, ObjectMeta(name, namespace=namespace, uid=record.uid))]
            case records.Listed():
                source = self._cluster.sources.get((record.kind, record.key), "")
                return [Apply(held_by(self._cluster, record.kind, record.key), source=source)]
            case records.SyncStarted() if record.source != BRACKET_SOURCE:
                return [StartSync(record.full, record.kinds, source=record.source)]
            case records.SyncEnded() if record.source != BRACKET_SOURCE:
                return [EndSync(source=record.source)]
            case records.Tick():
                return [heartbeat_of(node) for node in record.heard]
            case records.Undone():
                return [RecordedUndo("undo of nothing", undone=record)]
            case records.Configured() if self.config and record.config != self.config:
                return [Skip("config change", "the config changes later in the journal; its first is used")]
            case _:
                return []

    def _only_defaults(self, record: records.Applied) -> bool:
        """Admission journals an object again when its class arrives or its sync ends."""
        reference = record.object.kind, record.object.key
        if reference not in self._cluster.awaiting_defaults:
            return False
        held = held_by(self._cluster, *reference)
        assert isinstance(held, Pod | PersistentVolumeClaim)
        return held != record.object == with_cluster_defaults(held, self._cluster)
