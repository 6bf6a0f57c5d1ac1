"""Groups of pods that rules count, kept up to date as pods come and go."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from berth.engine.arrays import Indexes, resized
from berth.model.cluster import Cluster
from berth.model.selectors import Selector
from berth.model.shape import PodSelector
from berth.model.state import PodInfo

# What a pod has that other pods must reckon with: a port, a claim, an anti-affinity term.
# Each tag comes with the heading under which those others will look for it.
Tagger = Callable[[PodInfo, Cluster], Iterable[tuple[Hashable, Hashable]]]


class Matching(Struct, frozen=True, cache_hash=True, gc=False):
    """The pods that all of these selectors match."""

    selectors: tuple[PodSelector, ...]
    with_terminating: bool = True

    @property
    def anchor(self) -> Selector:
        return self.selectors[0].labels

    def includes(self, pod: PodInfo, cluster: Cluster) -> bool:
        if not self.with_terminating and pod.terminating:
            return False
        return all(selects(selector, pod, cluster) for selector in self.selectors)


class Tagged(NamedTuple):
    """The pods to which the tagger gave this tag."""

    tagger: Tagger
    heading: Hashable
    tag: Any


Group = Matching | Tagged


def selects(selector: PodSelector, pod: PodInfo, cluster: Cluster) -> bool:
    shape = pod.shape
    namespace_labels = (
        {} if selector.namespace_selector is None else cluster.namespace_labels(shape.namespace)
    )
    return selector.matches(shape.labels, shape.namespace, namespace_labels)


class Slots:
    """A set of pods' slots that can be read as an array at no cost."""

    __slots__ = ("_array", "_positions")

    def __init__(self, slots: Iterable[int] = ()) -> None:
        self._positions = {slot: position for position, slot in enumerate(slots)}
        self._array: Indexes = np.fromiter(self._positions, np.intp, len(self._positions))

    def __len__(self) -> int:
        return len(self._positions)

    @property
    def array(self) -> Indexes:
        return self._array[: len(self._positions)]

    def add(self, slot: int) -> None:
        position = self._positions[slot] = len(self._positions)
        if position == len(self._array):
            self._array = resized(self._array, 2 * position + 1)
        self._array[position] = slot

    def discard(self, slot: int) -> None:
        position = self._positions.pop(slot, None)
        if position is not None and position != len(self._positions):
            last = int(self._array[len(self._positions)])
            self._array[position], self._positions[last] = last, position


class TagIndex:
    def __init__(self, tagger: Tagger, cluster: Cluster) -> None:
        self.by_heading: dict[Hashable, dict[Hashable, Slots]] = {}
        # The tags that more than one pod has.
        self.shared: dict[Hashable, dict[Hashable, None]] = {}
        self._tagger, self._cluster = tagger, cluster
        self._tags_by_slot: dict[int, tuple[tuple[Hashable, Hashable], ...]] = {}

    def under(self, headings: Iterable[Hashable]) -> list[Tagged]:
        if not self.by_heading:
            return []
        return [
            Tagged(self._tagger, heading, tag)
            for heading in headings
            for tag in self.by_heading.get(heading, ())
        ]

    def add(self, slot: int, pod: PodInfo) -> None:
        if not (tags := tuple(dict.fromkeys(self._tagger(pod, self._cluster)))):
            return
        self._tags_by_slot[slot] = tags
        for heading, tag in tags:
            holders = self.by_heading.setdefault(heading, {})
            if (slots := holders.get(tag)) is None:
                slots = holders[tag] = Slots()
            slots.add(slot)
            if len(slots) == 2:
                self.shared.setdefault(heading, {})[tag] = None

    def remove(self, slot: int) -> None:
        for heading, tag in self._tags_by_slot.pop(slot, ()):
            slots = self.by_heading[heading][tag]
            slots.discard(slot)
            if len(slots) < 2:
                index: dict[Hashable, Any] = self.shared if slots else self.by_heading
                del index[heading][tag]
                if not index[heading]:
                    del index[heading]
