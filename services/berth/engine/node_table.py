"""One row for each node. A column is made when a rule first reads it, and kept current from then on."""

from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

import numpy as np

from berth.engine.arrays import Indexes, Mask, Numbers, resized
from berth.engine.memo import Memo
from berth.model.state import NodeInfo

Value = TypeVar("Value", bound=Hashable)


class Categories(Generic[Value]):
    """A column of interned values. Id 0 stands for None."""

    def __init__(self, read: Callable[[NodeInfo], Value | None]) -> None:
        self.ids: Indexes = np.zeros(0, np.intp)
        self.id_of: dict[Value | None, int] = {None: 0}
        self._read = read

    @property
    def count(self) -> int:
        return len(self.id_of)

    def where(self, holds: Callable[[Value | None], bool]) -> Mask:
        """Asks once for each distinct value, not once for each node."""
        return np.fromiter(map(holds, self.id_of), np.bool_, self.count)[self.ids]

    def measure(self, measure: Callable[[Value | None], float]) -> Numbers:
        return np.fromiter(map(measure, self.id_of), np.float64, self.count)[self.ids]

    def among(self, values: tuple[Value, ...]) -> Mask:
        wanted = np.zeros(self.count, np.bool_)
        wanted[[self.id_of[value] for value in values if value in self.id_of]] = True
        return wanted.take(self.ids)

    def found_among(self, members: Mask) -> Indexes:
        """The ids that these nodes have."""
        return np.bincount(self.ids.take(members.nonzero()[0])).nonzero()[0]

    def update(self, nodes: list[NodeInfo], rows: list[int]) -> None:
        self.ids = resized(self.ids, len(nodes))
        self.ids[rows] = [self.id_of.setdefault(self._read(nodes[row]), len(self.id_of)) for row in rows]


class Measure:
    def __init__(self, read: Callable[[NodeInfo], float]) -> None:
        self.values: Numbers = np.zeros(0)
        self._read = read

    def update(self, nodes: list[NodeInfo], rows: list[int]) -> None:
        self.values = resized(self.values, len(nodes))
        self.values[rows] = [self._read(nodes[row]) for row in rows]


class NodeTable:
    """Rows are dense: the last node moves into the row of one that is removed."""

    def __init__(self) -> None:
        self.nodes: list[NodeInfo] = []
        self.row_of: dict[str, int] = {}
        self.image_sizes: dict[str, dict[str, int]] = {}
        # For whatever follows from the nodes alone.
        self.memo = Memo()
        self._columns: dict[Hashable, Any] = {}
        self._stale_rows: dict[int, None] = {}
        self._capacities: dict[str, tuple[Numbers, Numbers]] = {}
        self._updates = 0
        self._name_order: Indexes | None = None

    def put(self, node: NodeInfo) -> None:
        row = self.row_of.setdefault(node.name, len(self.nodes))
        if row == len(self.nodes):
            old, self._name_order = None, None
            self.nodes.append(node)
        else:
            old, self.nodes[row] = self.nodes[row], node
        if old is None or old.node.status.images != node.node.status.images:
            self._index_images(old, node)
        elif (old.spec_seq, old.allocatable) == (node.spec_seq, node.allocatable):
            return
        self.touch(row)

    def remove(self, name: str) -> None:
        row = self.row_of.pop(name)
        self._index_images(self.nodes[row], None)
        last = self.nodes.pop()
        if last.name != name:
            self.nodes[row], self.row_of[last.name] = last, row
        self._name_order = None
        self.touch(row)

    def touch(self, row: int) -> None:
        self._stale_rows[row] = None
        self._capacities.clear()
        self.memo.clear(len(self.nodes))

    def capacity(self, resource: str) -> tuple[Numbers, Numbers]:
        """What is allocatable, and the same with 1 for none. Every decision reads these several times."""
        if (columns := self._capacities.get(resource)) is None:
            allocatable = self.measure(resource, lambda node: node.allocatable.get(resource, 0))
            columns = self._capacities[resource] = allocatable, np.maximum(allocatable, 1)
        return columns

    def measure(self, key: Hashable, read: Callable[[NodeInfo], float]) -> Numbers:
        column: Measure = self._column(key, Measure, read)
        return column.values

    def categories(self, key: Hashable, read: Callable[[NodeInfo], Value | None]) -> Categories[Value]:
        column: Categories[Value] = self._column(key, Categories, read)
        return column

    def name_order(self) -> Indexes:
        if self._name_order is None:
            self._name_order = np.array([self.row_of[name] for name in sorted(self.row_of)], np.intp)
        return self._name_order

    def _column(self, key: Hashable, kind: Callable[[Any], Any], read: object) -> Any:
        if self._stale_rows:
            self._refresh()
        column = self._columns.get(key)
        if column is None:
            column = self._columns[key] = kind(read)
            column.update(self.nodes, list(range(len(self.nodes))))
        return column

    def _refresh(self) -> None:
        rows = [row for row in self._stale_rows if row < len(self.nodes)]
        self._updates += len(self._stale_rows)
        self._stale_rows.clear()
        # Starting over now and then sheds the columns and values that are no longer in use.
        if self._updates > len(self.nodes):
            self._columns.clear()
            self._updates = 0
        for column in self._columns.values():
            column.update(self.nodes, rows)

    def _index_images(self, old: NodeInfo | None, new: NodeInfo | None) -> None:
        if old is not None:
            for name in {name for image in old.node.status.images for name in image.names}:
                del self.image_sizes[name][old.name]
                if not self.image_sizes[name]:
                    del self.image_sizes[name]
        if new is not None:
            for image in new.node.status.images:
                for name in image.names:
                    self.image_sizes.setdefault(name, {})[new.name] = image.size_bytes
