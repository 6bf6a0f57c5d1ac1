"""Named deadlines."""

from datetime import datetime
from heapq import heapify, heappop, heappush


class Timers:
    """At most one deadline for each key. They fall due in order of time, then of key."""

    def __init__(self) -> None:
        self.due_at: dict[str, datetime] = {}
        # Also holds entries that were moved or cancelled, until they surface or outnumber the rest.
        self._heap: list[tuple[datetime, str]] = []

    def set(self, key: str, due_at: datetime) -> None:
        if self.due_at.get(key) == due_at:
            return
        self.due_at[key] = due_at
        heappush(self._heap, (due_at, key))
        if len(self._heap) > 2 * len(self.due_at):
            self._heap = [(time, each) for each, time in self.due_at.items()]
            heapify(self._heap)

    def cancel(self, key: str) -> None:
        self.due_at.pop(key, None)

    def next_due(self) -> datetime | None:
        while self._heap:
            due_at, key = self._heap[0]
            if self.due_at.get(key) == due_at:
                return due_at
            heappop(self._heap)
        return None

    def pop_due(self, now: datetime) -> str | None:
        due_at = self.next_due()
        if due_at is None or due_at > now:
            return None
        _, key = heappop(self._heap)
        del self.due_at[key]
        return key
