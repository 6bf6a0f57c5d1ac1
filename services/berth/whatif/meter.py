"""How many nodes are in use over time. A node with only DaemonSet and static pods is not."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from berth.model.records import Record
from berth.model.state import Change, PodChange
from berth.whatif.census import is_tied_to_its_node


class Meter:
    def __init__(self) -> None:
        self.in_use: Counter[str] = Counter()
        self.peak = 0
        self.node_seconds = 0.0
        self.started_at: datetime | None = None
        self._read_at: datetime | None = None

    def observe(self, record: Record, changes: Sequence[Change]) -> None:
        if record.time != self._read_at and record.time:
            self.read(record.time)
        for change in changes:
            if type(change) is PodChange:
                for pod, step in ((change.new, 1), (change.old, -1)):
                    if pod and pod.holds_room and not is_tied_to_its_node(pod):
                        self.in_use[pod.node] += step
                        if not self.in_use[pod.node]:
                            del self.in_use[pod.node]

    def read(self, time: datetime) -> None:
        """The nodes that are in use have been so since the last reading."""
        self.peak = max(self.peak, len(self.in_use))
        self.node_seconds += len(self.in_use) * (time - (self._read_at or time)).total_seconds()
        self.started_at, self._read_at = self.started_at or time, time
