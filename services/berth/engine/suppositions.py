"""Pods supposed onto or off their nodes. Each node is judged with only its own pods changed."""

from typing import Protocol

import numpy as np

from berth.engine.arrays import Mask, Numbers, tally
from berth.engine.groups import Group
from berth.engine.placements import Placements
from berth.model.state import PodInfo


class Supposition(Protocol):
    def shift(self, counted: Group | str) -> Numbers | None:
        """For each node, the change in a group's count or a resource's total. None for no change."""

    def apply(self, row: int, pods: list[PodInfo]) -> list[PodInfo]: ...


class NomineesArrive:
    """Room is held for every other nominated pod that is at least as important as this one."""

    def __init__(self, placements: Placements, pod: PodInfo) -> None:
        self._table, self._size = placements.nominated, len(placements.nodes.nodes)
        self._arrives = self._table.priority_of_slot >= pod.shape.priority
        self._arrives[self._table.slot_of.get(pod.key, 0)] = False
        self._slots = np.flatnonzero(self._arrives)
        self._shifts: dict[Group | str, Numbers | None] = {}

    def __bool__(self) -> bool:
        return len(self._slots) > 0

    def shift(self, counted: Group | str) -> Numbers | None:
        if counted not in self._shifts:
            weights = self._table.weights(counted)[self._slots]
            rows = self._table.rows[self._slots]
            self._shifts[counted] = tally(rows, self._size, weights) if weights.any() else None
        return self._shifts[counted]

    def apply(self, row: int, pods: list[PodInfo]) -> list[PodInfo]:
        return pods + [pod for pod in self._table.on(row) if self._arrives[self._table.slot_of[pod.key]]]


class VictimsLeave:
    """`gone[rank, row]` marks pods in the lineup."""

    def __init__(self, placements: Placements, gone: Mask) -> None:
        self.gone = gone
        self._table, self._lineup = placements.placed, placements.lineup
        self._weights: dict[Group | str, Numbers] = {}
        self._shifts: dict[Group | str, Numbers | None] = {}

    def shift(self, counted: Group | str) -> Numbers | None:
        if counted not in self._shifts:
            if (weights := self._lineup.weights(counted)) is not None:
                self._weights[counted] = weights
                self._shifts[counted] = -np.einsum("ij,ij->j", weights, self.gone)
            else:
                self._shifts[counted] = None
        return self._shifts[counted]

    def toggle(self, rank: int, rows: Mask, *, gone: bool) -> None:
        """Take the pods of one rank off these nodes, or put them back."""
        self.gone[rank] ^= rows
        signs = rows * (-1.0 if gone else 1.0)
        for counted, weights in self._weights.items():
            shift = self._shifts[counted]
            assert shift is not None
            shift += weights[rank] * signs

    def apply(self, row: int, pods: list[PodInfo]) -> list[PodInfo]:
        ranks, slot_of = self._lineup.rank_of_slot, self._table.slot_of
        return [pod for pod in pods if pod.key not in slot_of or not self.gone[ranks[slot_of[pod.key]], row]]
