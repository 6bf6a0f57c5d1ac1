"""What a plugin sees: every node at once."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import reduce
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from berth.engine.arrays import EVERY_ROW, Element, Indexes, Mask, Numbers, Rows, tally
from berth.engine.groups import Group, Tagged, Tagger
from berth.engine.node_table import Categories
from berth.engine.placements import Placements
from berth.engine.suppositions import Supposition
from berth.model.node import Taint
from berth.model.selectors import NodeSelector, NodeSelectorTerm, Requirement
from berth.model.state import NodeInfo, PodInfo

T = TypeVar("T")


class Nodes:
    """Each array has one entry for each node, in the order of iteration. Never change one in place.

    While preemption tries victims, or room is held for nominated pods, `requested`, `count` and
    `pods_on` show each node as it would then be, so a filter needs no code of its own for either.
    """

    def __init__(self, placements: Placements, suppositions: tuple[Supposition, ...] = ()) -> None:
        self.placements = placements
        self.suppositions = suppositions
        self._table = placements.nodes
        self._placed = placements.placed

    def __len__(self) -> int:
        return len(self._table.nodes)

    def __iter__(self) -> Iterator[NodeInfo]:
        return iter(self._table.nodes)

    def __getitem__(self, row: int) -> NodeInfo:
        return self._table.nodes[row]

    def supposing(self, supposition: Supposition) -> "Nodes":
        return Nodes(self.placements, (*self.suppositions, supposition))

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        """For a value that follows from the nodes alone. It is computed again once any node changes."""
        return self._table.memo.get(key, compute)

    def tracked(self, key: Hashable, compute: Callable[[Rows], NDArray[Element]]) -> NDArray[Element]:
        """For a value of each node's own pods. Only the rows whose pods have changed are computed again."""
        if self.suppositions:
            return compute(EVERY_ROW)
        memo, version = self._table.memo, self._placed.version
        entry: _Tracked | None = memo.peek(key)
        changed = None if entry is None else self._placed.rows_changed_since(entry.version)
        if entry is None or entry.values is None or changed is None or len(changed) > len(self) // 4:
            values = compute(EVERY_ROW)
            # A key seen only once is not worth the memory.
            memo.put(key, _Tracked(None if entry is None else values, version))
            return values
        if len(changed):
            rows = changed if len(changed) > 1 else changed.item()
            entry.values[rows], entry.version = compute(rows), version
        return entry.values

    def allocatable(self, resource: str) -> Numbers:
        return self._table.capacity(resource)[0]

    def divisor(self, resource: str) -> Numbers:
        """What is allocatable, or 1 where there is none."""
        return self._table.capacity(resource)[1]

    def requested(self, resource: str) -> Numbers:
        totals = self._placed.totals(resource, len(self._table.nodes))
        return totals if not self.suppositions or (shift := self.shift(resource)) is None else totals + shift

    def label(self, key: str) -> Categories[str]:
        return self._table.categories(("label", key), lambda node: node.labels.get(key))

    def taints(self) -> Categories[tuple[Taint, ...]]:
        return self._table.categories(("taints",), lambda node: node.taints or None)

    def selected_by(self, selector: NodeSelector) -> Mask:
        terms = selector.node_selector_terms or (NodeSelectorTerm(),)
        return self.cached(selector, lambda: reduce(np.logical_or, map(self.meeting, terms)))

    def meeting(self, term: NodeSelectorTerm) -> Mask:
        masks = [self._meets(self.label(each.key), each) for each in term.match_expressions]
        masks += [self._meets(self._names(), each) for each in term.match_fields]
        return reduce(np.logical_and, masks) if masks else np.zeros(len(self), np.bool_)

    def named(self, names: Iterable[str]) -> Mask:
        mask, row_of = np.zeros(len(self), np.bool_), self._table.row_of
        mask[[row_of[name] for name in names if name in row_of]] = True
        return mask

    def pods_on(self, row: int) -> list[PodInfo]:
        pods = self._placed.on(row)
        for supposition in self.suppositions:
            pods = supposition.apply(row, pods)
        return sorted(pods, key=lambda pod: pod.key)

    def rows_of(self, group: Group) -> Indexes:
        """The row of each pod in the group, before any supposition."""
        return self._placed.rows[self._placed.slots(group)]

    def shift(self, counted: Group | str) -> Numbers | None:
        """What the suppositions add to each node's count or total. None for nothing."""
        total = None
        for supposition in self.suppositions:
            if (shift := supposition.shift(counted)) is not None:
                total = shift if total is None else total + shift
        return total

    def count(self, group: Group) -> Numbers:
        counts = tally(self.rows_of(group), len(self))
        return counts if (shift := self.shift(group)) is None else counts + shift

    def without_in_domain(self, group: Group, topology_key: str) -> Mask:
        """The nodes that share their label with none that has a pod of the group, or have no such label."""
        domains = self.label(topology_key)
        occupied = domains.ids[self.rows_of(group)]
        if (shift := self.shift(group)) is not None:
            return (tally(occupied, domains.count)[domains.ids] + shift <= 0) | (domains.ids < 1)
        free = np.ones(domains.count, np.bool_)
        free[occupied], free[0] = False, True
        return free.take(domains.ids)

    def weigh_by_domain(self, pulls: Iterable[tuple[Group, str, int]]) -> Numbers:
        """Each pod of each group adds a weight to all the nodes that share a label with its own."""
        by_key: dict[str, Numbers] = {}
        for group, key, weight in pulls:
            domains = self.label(key)
            weights = tally(domains.ids[self.rows_of(group)], domains.count) * weight
            weights[0] = 0
            by_key[key] = by_key[key] + weights if key in by_key else weights
        return reduce(np.add, [weights.take(self.label(key).ids) for key, weights in by_key.items()])

    def tagged(self, tagger: Tagger, headings: Sequence[Hashable]) -> list[Tagged]:
        """The groups that are filed under any of these headings."""
        found = self._placed.tags(tagger).under(headings)
        if self.suppositions:
            return list(dict.fromkeys(found + self.placements.nominated.tags(tagger).under(headings)))
        return found

    def _names(self) -> Categories[str]:
        return self._table.categories(("name",), lambda node: node.name)

    @staticmethod
    def _meets(values: Categories[str], requirement: Requirement) -> Mask:
        match requirement.operator:
            case "In":
                return values.among(requirement.values)
            case "NotIn":
                return ~values.among(requirement.values)
            case "Exists":
                return values.ids > 0
            case "DoesNotExist":
                return ~(values.ids > 0)
            case "Gt" | "Lt":
                return values.where(requirement.accepts)


class _Tracked:
    __slots__ = ("nbytes", "values", "version")

    def __init__(self, values: NDArray[Any] | None, version: int) -> None:
        self.values, self.version = values, version
        self.nbytes = 0 if values is None else values.nbytes
