"""Each node's pods from most to least important, as a matrix that preemption walks rank by rank."""

import numpy as np

from berth.engine.arrays import Indexes, Numbers, resized
from berth.engine.groups import Group
from berth.engine.pod_table import PodTable


class Lineup:
    """`slots[rank, row]` is a pod's slot, or 0 past the node's last pod. Brought up to date on demand."""

    def __init__(self, placed: PodTable) -> None:
        self.slots: Indexes = np.zeros((0, 0), np.intp)
        self.priorities: Numbers = np.zeros((0, 0))
        self.start_times: Numbers = np.zeros((0, 0))
        self.rank_of_slot: Indexes = np.zeros(0, np.intp)
        self._placed = placed
        self._version = -1
        self._amounts: dict[str, Numbers] = {}
        self._reordered: dict[int, None] = {}

    def reorder(self, row: int) -> None:
        self._reordered[row] = None

    def refresh(self, size: int) -> None:
        placed = self._placed
        changed = placed.rows_changed_since(self._version)
        stale = {*self._reordered, *(() if changed is None else changed.tolist())}
        rows = [row for row in stale if row < size]
        depth = max((len(placed.slots_by_row.get(row, ())) for row in rows), default=0)
        if changed is None or size != self.slots.shape[1] or depth > len(self.slots):
            rows = list(range(size))
            shape = (max(map(len, placed.slots_by_row.values()), default=0), size)
            self.slots, self.priorities, self.start_times = (
                np.zeros(shape, np.intp),
                np.zeros(shape),
                np.zeros(shape),
            )
            self._amounts.clear()
        if len(self.rank_of_slot) < len(placed.rows):
            self.rank_of_slot = resized(self.rank_of_slot, len(placed.rows))
        for row in rows:
            self._line_up(row)
        for resource, amounts in self._amounts.items():
            amounts[:, rows] = placed.weights(resource)[self.slots[:, rows]]
        self._version = placed.version
        self._reordered.clear()

    def weights(self, counted: Group | str) -> Numbers | None:
        """What each pod adds to a group's count or a resource's total. None for a group with no pods."""
        if not isinstance(counted, str):
            return (
                self._placed.weights(counted).take(self.slots) if len(self._placed.slots(counted)) else None
            )
        if counted not in self._amounts:
            self._amounts[counted] = self._placed.weights(counted).take(self.slots)
        return self._amounts[counted]

    def _line_up(self, row: int) -> None:
        order = sorted(
            (-pod.shape.priority, pod.started_at.timestamp(), pod.key, self._placed.slot_of[pod.key])
            for pod in self._placed.on(row)
        )
        self.slots[:, row], self.priorities[:, row] = 0, np.inf
        if order:
            unimportance, start_times, _, slots = zip(*order, strict=True)
            self.slots[: len(order), row] = slots
            self.priorities[: len(order), row] = np.negative(unimportance)
            self.start_times[: len(order), row] = start_times
            self.rank_of_slot[list(slots)] = range(len(order))
