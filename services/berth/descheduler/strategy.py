"""What a strategy is. A plugin's class has its name, and the class's fields are its `args`."""

from typing import TYPE_CHECKING, ClassVar, Literal

from berth.model.codec import Schema
from berth.model.selectors import LabelSelector, as_selector
from berth.model.state import PodInfo

if TYPE_CHECKING:
    from berth.descheduler.cycle import Turn


class Arguments(Schema, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A misspelt argument is refused, since ignoring it could evict the wrong pods."""


class Plugin(Arguments, frozen=True):
    def notices(self) -> list[str]:
        """Arguments that do not have the effect that a user would expect."""
        return []


class Strategy(Plugin, frozen=True):
    point: ClassVar[Literal["deschedule", "balance"]] = "deschedule"

    def run(self, turn: "Turn") -> None:
        raise NotImplementedError


class Namespaces(Arguments, frozen=True):
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.include and self.exclude:
            raise ValueError("only one of `include` and `exclude` can be set")

    def admit(self, pod: PodInfo) -> bool:
        namespace = pod.shape.namespace
        return namespace in self.include if self.include else namespace not in self.exclude


class ScopedStrategy(Strategy, frozen=True, kw_only=True):
    """A strategy that sees only the pods in some namespaces, or with some labels."""

    namespaces: Namespaces = Namespaces()
    label_selector: LabelSelector | None = None

    def in_scope(self, pods: list[PodInfo]) -> list[PodInfo]:
        selector = as_selector(self.label_selector or LabelSelector())
        return [pod for pod in pods if self.namespaces.admit(pod) and selector.matches(pod.shape.labels)]
