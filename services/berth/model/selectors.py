"""Label and node selectors, and an index that finds the selectors that a set of labels may match."""

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Generic, Literal, TypeVar

from berth.model.codec import Schema

Labels = Mapping[str, str]
Label = tuple[str, str]
Item = TypeVar("Item", bound=Hashable)

_INTEGER = re.compile(r"[+-]?\d{1,19}", re.ASCII)


class Requirement(Schema, frozen=True):
    key: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]
    values: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.operator in ("In", "NotIn") and not self.values:
            raise ValueError(f"operator {self.operator} needs `values`")
        if self.operator in ("Exists", "DoesNotExist") and self.values:
            raise ValueError(f"operator {self.operator} takes no `values`")
        if self.operator in ("Gt", "Lt") and len(self.values) != 1:
            raise ValueError(f"operator {self.operator} needs exactly one of `values`")

    def accepts(self, value: str | None) -> bool:
        """Whether a label with this value, or with none, meets the requirement."""
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
            case "Gt" | "Lt":
                if value is None or not (_INTEGER.fullmatch(value) and _INTEGER.fullmatch(self.values[0])):
                    return False
                difference = int(value) - int(self.values[0])
                return difference > 0 if self.operator == "Gt" else difference < 0


class Selector(Schema, frozen=True, cache_hash=True):
    """Requirements that must all hold, in a form that can be hashed."""

    requirements: tuple[Requirement, ...] = ()

    def matches(self, labels: Labels) -> bool:
        for required in self.requirements:  # noqa: SIM110  (all() takes twice as long, and this is hot)
            if not required.accepts(labels.get(required.key)):
                return False
        return True

    def anchors(self) -> list[Label]:
        """Labels of which anything that matches has one. Empty if the selector demands none."""
        for required in self.requirements:
            if required.operator == "In":
                return [(required.key, value) for value in dict.fromkeys(required.values)]
        return []


NOTHING = Selector((Requirement("", "Exists"), Requirement("", "DoesNotExist")))


def selector_for(labels: Labels) -> Selector:
    return Selector(tuple(Requirement(key, "In", (labels[key],)) for key in sorted(labels)))


class LabelSelector(Schema, frozen=True):
    match_labels: dict[str, str] = {}
    match_expressions: tuple[Requirement, ...] = ()

    def __post_init__(self) -> None:
        if any(required.operator in ("Gt", "Lt") for required in self.match_expressions):
            raise ValueError("a label selector's operator is In, NotIn, Exists or DoesNotExist")


def as_selector(written: LabelSelector | None) -> Selector:
    """An empty selector matches everything, and an absent one nothing."""
    if written is None:
        return NOTHING
    return Selector(selector_for(written.match_labels).requirements + written.match_expressions)


class NodeSelectorTerm(Schema, frozen=True):
    match_expressions: tuple[Requirement, ...] = ()
    match_fields: tuple[Requirement, ...] = ()

    def __post_init__(self) -> None:
        if any(required.key != "metadata.name" for required in self.match_fields):
            raise ValueError("`matchFields` can only select on metadata.name")

    def matches(self, name: str, labels: Labels) -> bool:
        return (
            bool(self.match_expressions or self.match_fields)
            and all(required.accepts(labels.get(required.key)) for required in self.match_expressions)
            and all(required.accepts(name) for required in self.match_fields)
        )


class NodeSelector(Schema, frozen=True, cache_hash=True):
    node_selector_terms: tuple[NodeSelectorTerm, ...]

    def matches(self, name: str, labels: Labels) -> bool:
        return any(term.matches(name, labels) for term in self.node_selector_terms)


def filed_under(selector: Selector) -> Iterable[Label | None]:
    """If a selector matches some labels, one of these is among those that they are `looked_up_by`."""
    return selector.anchors() or (None,)


def looked_up_by(labels: Labels) -> Iterable[Label | None]:
    return (None, *labels.items())


class SelectorIndex(Generic[Item]):
    """Items filed under their selectors' anchors, so that labels meet only the selectors they may match."""

    def __init__(self) -> None:
        self._items_by_anchor: dict[Label | None, dict[Item, None]] = {}

    def __bool__(self) -> bool:
        return bool(self._items_by_anchor)

    def add(self, item: Item, selector: Selector) -> None:
        for anchor in filed_under(selector):
            self._items_by_anchor.setdefault(anchor, {})[item] = None

    def remove(self, item: Item, selector: Selector) -> None:
        for anchor in filed_under(selector):
            del self._items_by_anchor[anchor][item]
            if not self._items_by_anchor[anchor]:
                del self._items_by_anchor[anchor]

    def candidates(self, labels: Labels) -> Iterator[Item]:
        for anchor in looked_up_by(labels):
            yield from self._items_by_anchor.get(anchor, ())
