"""Finds the parked pods that a node has room for and lets in, without asking each."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable, Iterator

import numpy as np

from berth.engine.arrays import Indexes, Mask, Numbers, resized
from berth.hints.cohort import Cohort
from berth.hints.doors import Doors
from berth.model.cluster import Cluster
from berth.model.resources import Amounts
from berth.model.state import NodeInfo


def rooms_on(node: NodeInfo, cluster: Cluster, priority: int, preempts: bool) -> Iterator[Amounts]:
    """What a pod of this priority could have there: as things are, and then by preemption."""
    occupancy = cluster.on(node.name)
    room = {
        resource: amount - occupancy.requested.get(resource, 0)
        for resource, amount in node.allocatable.items()
    }
    nominees = cluster.nominees.get(node.name, {}).values()
    room = _plus(room, (pod.shape.requests for pod in nominees if pod.shape.priority >= priority), -1)
    yield room
    if preempts and (
        lesser := [pod.shape.requests for pod in occupancy.pods.values() if pod.shape.priority < priority]
    ):
        yield _plus(room, lesser, 1)


def _plus(room: Amounts, requests: Iterable[Amounts], sign: int) -> Amounts:
    total = dict(room)
    for each in requests:
        for resource, amount in each.items():
            total[resource] = total.get(resource, 0) + sign * amount
    return total


class Level:
    """The requests of the cohorts of one priority: as columns, and sorted so that most changes need none."""

    def __init__(self) -> None:
        self.cohorts: list[Cohort] = []
        self.door_ids: Indexes = np.zeros(16, np.intp)
        self._positions: dict[Cohort, int] = {}
        self._requests: dict[str, Numbers] = {}
        self._sorted_requests: dict[str, list[int]] = {}

    def add(self, cohort: Cohort, door_id: int) -> None:
        position = self._positions[cohort] = len(self.cohorts)
        self.cohorts.append(cohort)
        if position == len(self.door_ids):
            self.door_ids = resized(self.door_ids, 2 * position)
            self._requests = {
                resource: resized(each, 2 * position) for resource, each in self._requests.items()
            }
        self.door_ids[position] = door_id
        for resource in cohort.requests.keys() - self._requests.keys():
            self._requests[resource] = np.zeros(len(self.door_ids))
            self._sorted_requests[resource] = [0] * position
        for resource, column in self._requests.items():
            column[position] = amount = cohort.requests.get(resource, 0)
            insort(self._sorted_requests[resource], amount)

    def remove(self, cohort: Cohort) -> None:
        position, last = self._positions.pop(cohort), self.cohorts.pop()
        if last is not cohort:
            self.cohorts[position], self._positions[last] = last, position
            for column in (self.door_ids, *self._requests.values()):
                column[position] = column[len(self.cohorts)]
        for resource, amounts in self._sorted_requests.items():
            del amounts[bisect_left(amounts, cohort.requests.get(resource, 0))]

    def fitting(self, room: Amounts, gained: Amounts | None) -> Indexes | None:
        """The cohorts that fit in the room. Given what it has just gained, only those that did not before."""
        now = {resource: max(room.get(resource, 0), 0) for resource in self._requests}
        if any(amounts[0] > now[resource] for resource, amounts in self._sorted_requests.items()):
            return None
        if gained is None:
            return np.flatnonzero(self._within(now))
        before = {resource: max(amount - gained.get(resource, 0), 0) for resource, amount in now.items()}
        if all(
            bisect_right(amounts, before[resource]) == bisect_right(amounts, now[resource])
            for resource, amounts in self._sorted_requests.items()
        ):
            return None
        return np.flatnonzero(self._within(now) & ~self._within(before))

    def _within(self, room: Amounts) -> Mask:
        within = np.ones(len(self.cohorts), np.bool_)
        for resource, amounts in self._sorted_requests.items():
            if amounts[-1] > room[resource]:
                within &= self._requests[resource][: len(within)] <= room[resource]
        return within


class RoomIndex:
    def __init__(self, cluster: Cluster) -> None:
        self.doors = Doors()
        self._cluster = cluster
        self._levels: dict[tuple[int, bool], Level] = {}

    def __bool__(self) -> bool:
        return bool(self._levels)

    def add(self, cohort: Cohort) -> None:
        level = (cohort.pod.shape.priority, cohort.preempts)
        if level not in self._levels:
            self._levels[level] = Level()
        self._levels[level].add(cohort, self.doors.join(cohort.door))

    def remove(self, cohort: Cohort) -> None:
        level = (cohort.pod.shape.priority, cohort.preempts)
        self.doors.leave(cohort.door)
        self._levels[level].remove(cohort)
        if not self._levels[level].cohorts:
            del self._levels[level]

    def admitted(self, node: NodeInfo, gained: Amounts | None, was: NodeInfo | None) -> list[Cohort]:
        """Those that the node has room for and lets in. Given how it `was`, only those it then shut out."""
        found: list[Cohort] = []
        if gained is None and not self.doors.may_open(node, was):
            return found
        for (priority, preempts), level in self._levels.items():
            for room in rooms_on(node, self._cluster, priority, preempts):
                positions = level.fitting(room, gained)
                if positions is None or not len(positions):
                    continue
                door_ids = level.door_ids[positions]
                is_open = np.zeros(door_ids.max() + 1, np.bool_)
                is_open[door_ids] = True
                for door_id in np.flatnonzero(is_open).tolist():
                    is_open[door_id] = self.doors.by_id[door_id].opens(node, was)
                found += [level.cohorts[position] for position in positions[is_open[door_ids]].tolist()]
        return found
