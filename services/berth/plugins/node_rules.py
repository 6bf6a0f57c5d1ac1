"""Demands on a node itself, for judging one node when it changes."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from berth.model.node import Toleration, may_schedule_onto
from berth.model.selectors import Label, NodeSelector, NodeSelectorTerm, Requirement, Selector
from berth.model.state import NodeInfo

# A label that a rule reads, with the one value that can satisfy it, or None if any change might.
LabelRead = tuple[str, str | None]


class Uncordoned(Struct, frozen=True):
    def admits(self, node: NodeInfo) -> bool:
        return not node.cordoned


class Tolerating(Struct, frozen=True):
    tolerations: tuple[Toleration, ...]

    def admits(self, node: NodeInfo) -> bool:
        return may_schedule_onto(node.taints, self.tolerations)


class Selecting(Struct, frozen=True):
    selectors: tuple[NodeSelector, ...]

    def admits(self, node: NodeInfo) -> bool:
        return all(selector.matches(node.name, node.labels) for selector in self.selectors)

    def anchors(self) -> list[Label]:
        """Labels of which any node that it admits has one. Empty if it demands none."""
        for selector in self.selectors:
            by_term = [Selector(term.match_expressions).anchors() for term in selector.node_selector_terms]
            if by_term and all(by_term):
                return list(dict.fromkeys(label for labels in by_term for label in labels))
        return []

    def labels_read(self) -> Iterator[LabelRead]:
        for selector in self.selectors:
            for term in selector.node_selector_terms:
                for required in term.match_expressions:
                    values = required.values if required.operator == "In" else (None,)
                    yield from ((required.key, value) for value in values)


NodeRule = Uncordoned | Tolerating | Selecting


def having_labels(keys: Iterable[str]) -> NodeSelector:
    return NodeSelector((NodeSelectorTerm(tuple(Requirement(key, "Exists") for key in keys)),))
