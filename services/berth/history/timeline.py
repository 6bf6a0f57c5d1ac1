"""The cluster at any record that is kept: a keyframe every so often, and the records in between."""

from bisect import bisect_right
from copy import copy
from datetime import datetime
from operator import attrgetter

from berth.model.cluster import Cluster, Occupancy, Sync
from berth.model.fold import fold
from berth.model.records import Record, Tick

# Reaching a moment folds no more records than this.
KEYFRAME_RECORDS = 10_000
# A tick that lists this many nodes takes as much memory as another record.
NODES_PER_RECORD = 50


class Timeline:
    def __init__(self, start: Cluster) -> None:
        self.head = start
        self._keyframes = [_copy_of(start)]
        self._records: list[Record] = []
        self._since_keyframe = 0
        self._cursor = Cluster()

    @property
    def first_seq(self) -> int:
        return max(self._keyframes[0].seq, 1)

    def append(self, record: Record) -> None:
        """Takes the record that was just folded into `head`."""
        self._records.append(record)
        self._since_keyframe += 1 + (len(record.heard) // NODES_PER_RECORD if type(record) is Tick else 0)
        if self._since_keyframe >= KEYFRAME_RECORDS:
            self._keyframes.append(_copy_of(self.head))
            self._since_keyframe = 0

    def forget(self, before: datetime, records_kept: int) -> None:
        """Drops a keyframe's worth at a time, so a little more stays than was asked for."""
        keyframes, most = self._keyframes, records_kept // KEYFRAME_RECORDS + 1
        while len(keyframes) > most or (len(keyframes) > 1 and keyframes[1].time <= before):
            del self._records[: keyframes[1].seq - keyframes[0].seq], keyframes[0]

    def at(self, seq: int) -> Cluster:
        """The cluster once this record was folded. It is only to be read, and only until the next call."""
        if seq == self.head.seq:
            return self.head
        keyframe = self._keyframes[bisect_right(self._keyframes, seq, key=attrgetter("seq")) - 1]
        if not keyframe.seq <= self._cursor.seq <= seq:
            self._cursor = _copy_of(keyframe)
        for record in self.between(self._cursor.seq, seq):
            fold(self._cursor, record)
        return self._cursor

    def between(self, after: int, last: int) -> list[Record]:
        return self._records[self._count_to(after) : self._count_to(last)]

    def record(self, seq: int) -> Record | None:
        count = self._count_to(seq)
        return self._records[count - 1] if 0 < count <= len(self._records) else None

    def time_of(self, seq: int) -> datetime:
        record = self.record(seq)
        return _time_of(record) if record else self._keyframes[0].time

    def seq_at(self, time: datetime) -> int:
        """The last record that is no later than `time`, which is less than `first_seq` if none is kept."""
        start = self._keyframes[0]
        return start.seq + bisect_right(self._records, time, key=_time_of) if time >= start.time else 0

    def _count_to(self, seq: int) -> int:
        return seq - self._keyframes[0].seq


def _time_of(record: Record) -> datetime:
    assert record.time is not None
    return record.time


def _copy_of(cluster: Cluster) -> Cluster:
    """The fold replaces values and changes only containers, so copies share all their values."""
    twin = Cluster()
    vars(twin).update(
        {name: copy(value) if isinstance(value, dict) else value for name, value in vars(cluster).items()}
    )
    twin.objects = {kind: dict(held) for kind, held in cluster.objects.items()}
    twin.nominees = {node: dict(pods) for node, pods in cluster.nominees.items()}
    twin.syncs = {source: Sync(sync.full, dict(sync.unlisted)) for source, sync in cluster.syncs.items()}
    twin.occupancy = {
        node: Occupancy(dict(held.pods), dict(held.requested)) for node, held in cluster.occupancy.items()
    }
    return twin
