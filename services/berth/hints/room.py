"""Finds the parked pods that a node has room for and lets in, without asking each."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from berth.engine.arrays import Indexes, Mask, Numbers, resized
from berth.hints.cohort import Cohort, Door
from berth.model.cluster import Cluster
from berth.model.resources import Amounts
from berth.model.state import NodeInfo
from berth.plugins.node_rules import LabelRead, Selecting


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
    """The requests of the cohorts of one priority, as columns."""

    def __init__(self) -> None:
        self.cohorts: list[Cohort] = []
        self.door_ids: Indexes = np.zeros(16, np.intp)
        self._positions: dict[Cohort, int] = {}
        self._requests: dict[str, Numbers] = {}
        self._bounds: dict[str, tuple[float, float]] | None = None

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
        for resource, column in self._requests.items():
            column[position] = cohort.requests.get(resource, 0)
        self._bounds = None

    def remove(self, cohort: Cohort) -> None:
        position, last = self._positions.pop(cohort), self.cohorts.pop()
        if last is not cohort:
            self.cohorts[position], self._positions[last] = last, position
            for column in (self.door_ids, *self._requests.values()):
                column[position] = column[len(self.cohorts)]
        self._bounds = None

    def fitting(self, room: Amounts, gained: Amounts | None) -> Indexes | None:
        """The cohorts that fit in the room. Given what it has just gained, only those that did not before."""
        size = len(self.cohorts)
        if self._bounds is None:
            self._bounds = {
                name: (each[:size].min(), each[:size].max()) for name, each in self._requests.items()
            }
        now = {resource: max(room.get(resource, 0), 0) for resource in self._bounds}
        if any(least > now[resource] for resource, (least, _) in self._bounds.items()):
            return None
        if gained is None:
            return np.flatnonzero(self._within(now))
        before = {resource: max(amount - gained.get(resource, 0), 0) for resource, amount in now.items()}
        if all(most <= before[resource] for resource, (_, most) in self._bounds.items()):
            return None
        return np.flatnonzero(self._within(now) & ~self._within(before))

    def _within(self, room: Amounts) -> Mask:
        assert self._bounds is not None
        within = np.ones(len(self.cohorts), np.bool_)
        for resource, (_, most) in self._bounds.items():
            if most > room[resource]:
                within &= self._requests[resource][: len(within)] <= room[resource]
        return within


class RoomIndex:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._levels: dict[tuple[int, bool], Level] = {}
        self._door_ids: dict[Door, int] = {}
        self._doors: dict[int, Door] = {}
        self._door_users: Counter[int] = Counter()
        self._free_door_ids: list[int] = []
        self._labels_read: Counter[LabelRead] = Counter()

    def __bool__(self) -> bool:
        return bool(self._levels)

    def add(self, cohort: Cohort) -> None:
        door = cohort.door
        if (door_id := self._door_ids.get(door)) is None:
            door_id = self._door_ids[door] = (
                self._free_door_ids.pop() if self._free_door_ids else len(self._doors)
            )
            self._doors[door_id] = door
            self._labels_read.update(_labels_read(door))
        self._door_users[door_id] += 1
        level = (cohort.pod.shape.priority, cohort.preempts)
        if level not in self._levels:
            self._levels[level] = Level()
        self._levels[level].add(cohort, door_id)

    def remove(self, cohort: Cohort) -> None:
        level, door_id = (cohort.pod.shape.priority, cohort.preempts), self._door_ids[cohort.door]
        self._levels[level].remove(cohort)
        if not self._levels[level].cohorts:
            del self._levels[level]
        self._door_users[door_id] -= 1
        if not self._door_users[door_id]:
            del self._door_users[door_id], self._doors[door_id], self._door_ids[cohort.door]
            self._free_door_ids.append(door_id)
            for label in _labels_read(cohort.door):
                self._labels_read[label] -= 1
                if not self._labels_read[label]:
                    del self._labels_read[label]

    def reads(self, key: str, value: str | None) -> bool:
        """Whether a label's taking this value, or going, could open any door."""
        return (key, value) in self._labels_read or (key, None) in self._labels_read

    def admitted(self, node: NodeInfo, gained: Amounts | None, was: NodeInfo | None = None) -> list[Cohort]:
        """Those that the node has room for and lets in. Given how it `was`, only those it then shut out."""
        found: list[Cohort] = []
        for (priority, preempts), level in self._levels.items():
            for room in rooms_on(node, self._cluster, priority, preempts):
                positions = level.fitting(room, gained)
                if positions is None or not len(positions):
                    continue
                door_ids = level.door_ids[positions]
                is_open = np.zeros(door_ids.max() + 1, np.bool_)
                is_open[door_ids] = True
                for door_id in np.flatnonzero(is_open).tolist():
                    door = self._doors[door_id]
                    is_open[door_id] = not door.shut_by(node) and (was is None or bool(door.shut_by(was)))
                found += [level.cohorts[position] for position in positions[is_open[door_ids]].tolist()]
        return found


def _labels_read(door: Door) -> list[LabelRead]:
    return [label for _, rule in door.rules if isinstance(rule, Selecting) for label in rule.labels_read()]
