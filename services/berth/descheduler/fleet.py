"""The nodes as arrays in name order, so that no strategy loops over them for each pod."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from berth.model.cluster import Cluster
from berth.model.node import Taint, Toleration, may_schedule_onto
from berth.model.selectors import NodeSelector, NodeSelectorTerm, Requirement, Selector
from berth.model.shape import Shape

Mask = NDArray[np.bool_]
Indexes = NDArray[np.intp]
Column = NDArray[np.float64]


class Fleet:
    """What is cached is shared, so a caller must not change the arrays that it gets."""

    def __init__(self, cluster: Cluster) -> None:
        self.nodes = [cluster.nodes[name] for name in sorted(cluster.nodes)]
        self.size = len(self.nodes)
        self.index = {node.name: index for index, node in enumerate(self.nodes)}
        self.ready = self.mask(node.ready in (None, "True") for node in self.nodes)
        self.cordoned = self.mask(node.cordoned for node in self.nodes)
        self._nodes_by_taints: defaultdict[tuple[Taint, ...], list[int]] = defaultdict(list)
        for index, node in enumerate(self.nodes):
            self._nodes_by_taints[node.taints].append(index)

        self.allocatable = cache(self._allocatable)
        self.domains = cache(self._domains)
        self.tolerated = cache(self._tolerated)
        self._codes = cache(self._codes_of)
        self._meeting = cache(self._meeting_requirement)

    def mask(self, answers: Iterable[bool]) -> Mask:
        return np.fromiter(answers, np.bool_, self.size)

    def only(self, indexes: list[int] | Indexes) -> Mask:
        mask = np.zeros(self.size, np.bool_)
        mask[indexes] = True
        return mask

    def by_taints(self, accepts: Callable[[tuple[Taint, ...]], bool]) -> Mask:
        return self.only(
            [i for taints, nodes in self._nodes_by_taints.items() if accepts(taints) for i in nodes]
        )

    def indexes_of(self, names: Sequence[str]) -> Indexes:
        return np.fromiter(map(self.index.__getitem__, names), np.intp, len(names))

    def selected(self, selector: Selector) -> Mask:
        mask = np.ones(self.size, np.bool_)
        for required in selector.requirements:
            mask &= self._meeting(required)
        return mask

    def matching_term(self, term: NodeSelectorTerm) -> Mask:
        mask = self.selected(Selector(term.match_expressions))
        for required in term.match_fields:
            named = self.only([self.index[name] for name in required.values if name in self.index])
            mask &= named if required.operator == "In" else ~named
        return mask & bool(term.match_expressions or term.match_fields)

    def matching(self, selector: NodeSelector | None) -> Mask:
        mask = np.full(self.size, selector is None)
        for term in selector.node_selector_terms if selector else ():
            mask |= self.matching_term(term)
        return mask

    def eligible(self, shape: Shape) -> Mask:
        """The nodes that the pod selects and tolerates."""
        return self.matching(shape.required_nodes) & self.tolerated(shape.spec.tolerations)

    def _allocatable(self, resource: str) -> Column:
        return np.array([node.allocatable.get(resource, 0) for node in self.nodes], np.float64)

    def _domains(self, key: str) -> Indexes:
        """Each node's topology domain, as a number below `size`. It is -1 if the node lacks the key."""
        codes = self._codes(key)
        return np.array([codes.get(node.labels.get(key), -1) for node in self.nodes], np.intp)

    def _codes_of(self, key: str) -> dict[str | None, int]:
        values = dict.fromkeys(node.labels[key] for node in self.nodes if key in node.labels)
        return {value: code for code, value in enumerate(values)}

    def _meeting_requirement(self, required: Requirement) -> Mask:
        codes = self._codes(required.key)
        if required.operator in ("In", "NotIn"):
            listed = [codes[value] for value in required.values if value in codes]
            return np.isin(self.domains(required.key), listed, invert=required.operator == "NotIn")
        return np.array([required.accepts(value) for value in (*codes, None)])[self.domains(required.key)]

    def _tolerated(self, tolerations: tuple[Toleration, ...]) -> Mask:
        return self.by_taints(lambda taints: may_schedule_onto(taints, tolerations))
