"""One slot for each pod on a known node, with what the pods on each node add up to."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from berth.engine.arrays import EXACT_BELOW, Indexes, Numbers, resized, tally
from berth.engine.groups import Group, Matching, Slots, Tagger, TagIndex
from berth.model.cluster import Cluster
from berth.model.selectors import Label, SelectorIndex
from berth.model.shape import Shape
from berth.model.state import PodInfo

MAX_MATCHINGS = 4096
CHANGES_KEPT = 16_384
NO_SLOTS: Indexes = np.zeros(0, np.intp)


class PodTable:
    """Slot 0 is never used, so that it can stand for no pod."""

    def __init__(self, cluster: Cluster, pods: Sequence[PodInfo] = (), rows: Sequence[int] = ()) -> None:
        self.pods = dict(enumerate(pods, start=1))
        self.slot_of = {pod.key: slot for slot, pod in self.pods.items()}
        self.slots_by_row: dict[int, dict[int, None]] = {}
        for slot, row in enumerate(rows, start=1):
            self.slots_by_row.setdefault(row, {})[slot] = None
        priorities = [pod.shape.priority for pod in pods]
        self.priorities = Counter(priorities)
        self.priority_of_slot: Numbers = np.array([-np.inf, *priorities])
        self.rows: Indexes = np.array([0, *rows], np.intp)
        # Counts changes. The row of each recent one is logged, for caches that mend themselves.
        self.version = 0
        self._changed_rows: Indexes = np.zeros(2 * CHANGES_KEPT, np.intp)
        self._first_logged = 0

        self._cluster = cluster
        self._free_slots: list[int] = []
        self._row_capacity = max(rows, default=0) + 64
        self._amounts_by_slot = _footprints(pods)
        self._totals_by_row = {
            resource: tally(self.rows, self._row_capacity, amounts)
            for resource, amounts in self._amounts_by_slot.items()
        }
        self._tag_indexes: dict[Tagger, TagIndex] = {}
        self._matchings: dict[Matching, Slots] = {}
        self._matchings_by_label: SelectorIndex[Matching] = SelectorIndex()
        self._slots_by_label: dict[Label, dict[int, None]] | None = None

    def __len__(self) -> int:
        return len(self.pods)

    def add(self, pod: PodInfo, row: int) -> None:
        slot = self._free_slots.pop() if self._free_slots else len(self.pods) + 1
        if slot == len(self.rows):
            self.rows = resized(self.rows, 2 * slot)
            self.priority_of_slot = np.pad(self.priority_of_slot, (0, slot), constant_values=-np.inf)
            self._amounts_by_slot = {
                name: resized(each, 2 * slot) for name, each in self._amounts_by_slot.items()
            }
        if row >= self._row_capacity:
            self._make_room(row + 1)
        self.pods[slot], self.slot_of[pod.key], self.rows[slot] = pod, slot, row
        self.slots_by_row.setdefault(row, {})[slot] = None
        self.priorities[pod.shape.priority] += 1
        self.priority_of_slot[slot] = pod.shape.priority
        self._log_change(row)

        for resource, amount in pod.shape.footprint:
            if resource not in self._totals_by_row:
                self._open_columns(resource)
            self._amounts_by_slot[resource][slot] = amount
            self._totals_by_row[resource][row] += amount
        for index in self._tag_indexes.values():
            index.add(slot, pod)
        if self._slots_by_label is not None:
            self._index_labels(self._slots_by_label, slot)
            for matching in self._matchings_by_label.candidates(pod.shape.labels):
                if matching.includes(pod, self._cluster):
                    self._matchings[matching].add(slot)

    def remove(self, key: str) -> PodInfo:
        slot = self.slot_of.pop(key)
        pod, row = self.pods.pop(slot), int(self.rows[slot])
        self._free_slots.append(slot)
        del self.slots_by_row[row][slot]
        self.priority_of_slot[slot] = -np.inf
        self.priorities[pod.shape.priority] -= 1
        if not self.priorities[pod.shape.priority]:
            del self.priorities[pod.shape.priority]
        self._log_change(row)

        for resource, amount in pod.shape.footprint:
            amounts, totals = self._amounts_by_slot[resource], self._totals_by_row[resource]
            amounts[slot] = 0
            exact = totals[row] < EXACT_BELOW
            totals[row] = totals[row] - amount if exact else amounts[list(self.slots_by_row[row])].sum()
        for index in self._tag_indexes.values():
            index.remove(slot)
        if self._slots_by_label is not None:
            for label in pod.shape.labels.items():
                del self._slots_by_label[label][slot]
                if not self._slots_by_label[label]:
                    del self._slots_by_label[label]
            for matching in self._matchings_by_label.candidates(pod.shape.labels):
                self._matchings[matching].discard(slot)
        return pod

    def rows_changed_since(self, version: int) -> Indexes | None:
        """None if that is too long ago to tell."""
        first = self._first_logged
        return self._changed_rows[version - first : self.version - first] if version >= first else None

    def on(self, row: int) -> list[PodInfo]:
        return [self.pods[slot] for slot in self.slots_by_row.get(row, ())]

    def totals(self, resource: str, size: int) -> Numbers:
        if size > self._row_capacity:
            self._make_room(size)
        totals = self._totals_by_row.get(resource)
        return np.zeros(size) if totals is None else totals[:size]

    def weights(self, counted: Group | str) -> Numbers:
        """By slot, how much each pod adds to a group's count or to a resource's total."""
        if isinstance(counted, str):
            amounts = self._amounts_by_slot.get(counted)
            return np.zeros(len(self.rows)) if amounts is None else amounts
        weights = np.zeros(len(self.rows))
        weights[self.slots(counted)] = 1
        return weights

    def slots(self, group: Group) -> Indexes:
        if isinstance(group, Matching):
            slots = self._matchings.get(group)
            return (self._start_matching(group) if slots is None else slots).array
        slots = self.tags(group.tagger).by_heading.get(group.heading, {}).get(group.tag)
        return NO_SLOTS if slots is None else slots.array

    def tags(self, tagger: Tagger) -> TagIndex:
        index = self._tag_indexes.get(tagger)
        if index is None:
            index = self._tag_indexes[tagger] = TagIndex(tagger, self._cluster)
            for slot, pod in self.pods.items():
                index.add(slot, pod)
        return index

    def retag(self, tagger: Tagger, heading: Hashable) -> None:
        """Tag again, under every tagger, the pods that are filed under this heading."""
        for slots in list(self.tags(tagger).by_heading.get(heading, {}).values()):
            for slot in slots.array.tolist():
                for index in self._tag_indexes.values():
                    index.remove(slot)
                    index.add(slot, self.pods[slot])

    def forget_groups(self) -> None:
        self._tag_indexes.clear()
        self._matchings.clear()
        self._matchings_by_label = SelectorIndex()

    def _log_change(self, row: int) -> None:
        if self.version - self._first_logged == 2 * CHANGES_KEPT:
            self._changed_rows[:CHANGES_KEPT] = self._changed_rows[CHANGES_KEPT:]
            self._first_logged += CHANGES_KEPT
        self._changed_rows[self.version - self._first_logged] = row
        self.version += 1

    def _start_matching(self, matching: Matching) -> Slots:
        if self._slots_by_label is None:
            self._slots_by_label = {}
            for slot in self.pods:
                self._index_labels(self._slots_by_label, slot)
        if len(self._matchings) == MAX_MATCHINGS:
            oldest = next(iter(self._matchings))
            del self._matchings[oldest]
            self._matchings_by_label.remove(oldest, oldest.anchor)

        candidates: Iterable[int] = self.pods
        if anchors := matching.anchor.anchors():
            candidates = [slot for label in anchors for slot in self._slots_by_label.get(label, ())]
        slots = Slots(slot for slot in candidates if matching.includes(self.pods[slot], self._cluster))
        self._matchings[matching] = slots
        self._matchings_by_label.add(matching, matching.anchor)
        return slots

    def _index_labels(self, slots_by_label: dict[Label, dict[int, None]], slot: int) -> None:
        for label in self.pods[slot].shape.labels.items():
            slots_by_label.setdefault(label, {})[slot] = None

    def _open_columns(self, resource: str) -> None:
        self._amounts_by_slot[resource] = np.zeros(len(self.rows))
        self._totals_by_row[resource] = np.zeros(self._row_capacity)

    def _make_room(self, rows: int) -> None:
        self._row_capacity = 2 * rows
        self._totals_by_row = {name: resized(each, 2 * rows) for name, each in self._totals_by_row.items()}


def _footprints(pods: Sequence[PodInfo]) -> dict[str, Numbers]:
    """By resource, each slot's amount. Each shape is read once."""
    shape_ids: dict[Shape, int] = {}
    id_of_slot = np.array([0, *[shape_ids.setdefault(pod.shape, len(shape_ids) + 1) for pod in pods]])
    by_shape: defaultdict[str, Numbers] = defaultdict(lambda: np.zeros(len(shape_ids) + 1))
    for shape, shape_id in shape_ids.items():
        for resource, amount in shape.footprint:
            by_shape[resource][shape_id] = amount
    return {resource: amounts[id_of_slot] for resource, amounts in by_shape.items()}
