"""What a plugin is. A method's name is that of its extension point in kube-scheduler."""

from collections.abc import Awaitable, Hashable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from berth.engine.arrays import Mask, Numbers
from berth.engine.view import Nodes
from berth.model.cluster import Cluster
from berth.model.codec import Schema
from berth.model.state import Change, NodeInfo, PodInfo
from berth.plugins.node_rules import NodeRule

if TYPE_CHECKING:
    from berth.plugins.diagnosis import Diagnosis

ANYTHING = ("anything",)
# As for a pod condition. It keeps a proposal small enough for Kafka.
MAX_MESSAGE_LENGTH = 32_768


class Arguments(Schema, frozen=True, forbid_unknown_fields=True):
    """The base of a plugin's `Args`, which is read from its `pluginConfig`, with fields in camelCase."""


class Rejection(NamedTuple):
    """The pod cannot go here, or not now. That is no error: for an error, raise."""

    reason: str
    preemption_helps: bool = False


class Check(NamedTuple):
    """Which nodes pass one test, and what to say of the others."""

    passes: Mask
    reason: str
    preemption_helps: bool = False


class Preemption(NamedTuple):
    """PostFilter's answer: evict `victims` and hold `node` for the pod. With no node, `note` says why not."""

    node: str = ""
    victims: tuple[PodInfo, ...] = ()
    note: str = ""


class Wait(NamedTuple):
    """Permit's answer when the pod must hold its room until it is allowed, rejected or timed out."""

    seconds: float


@dataclass
class WaitingPod:
    pod: PodInfo
    deadlines: dict[str, datetime]
    rejection: tuple[str, str] | None = None

    def allow(self, plugin: "Plugin") -> None:
        self.deadlines.pop(plugin.name, None)

    def reject(self, plugin: "Plugin", reason: str) -> None:
        self.rejection = self.rejection or (plugin.name, reason)


@dataclass
class Handle:
    """`cluster` is for reading only. `waiting` has, by `namespace/name`, the pods that wait in Permit."""

    cluster: Cluster
    waiting: dict[str, WaitingPod] = field(default_factory=dict)


class Plugin:
    """Override what the plugin needs. Only `permit`, `pre_bind` and `post_bind` may be impure."""

    name: ClassVar[str]
    Args: ClassVar[type[Arguments]] = Arguments
    # Whether a node reports every check that it fails, and not just the first.
    lists_every_reason: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        cls.name = cls.__dict__.get("name", cls.__name__)

    def __init__(self, args: Any, handle: Handle) -> None:
        self.args = args
        self.handle = handle
        self.cluster = handle.cluster

    def pre_enqueue(self, pod: PodInfo) -> Rejection | None:
        return None

    def queue_sort(self, pod: PodInfo) -> tuple[float, ...]:
        """Pods with smaller numbers go first, and among equals the one that has waited longest."""
        return ()

    def pre_filter(self, pod: PodInfo, nodes: Nodes) -> Rejection | Mask | None:
        """Reject the pod outright, or narrow the nodes that are worth filtering."""
        return None

    def filter(self, pod: PodInfo, nodes: Nodes) -> Iterable[Check]:
        """Judge every node at once. To judge one at a time, override `filter_node`."""
        verdicts = [self.filter_node(pod, node, nodes.pods_on(row)) for row, node in enumerate(nodes)]
        for rejection in dict.fromkeys(verdicts):
            if rejection is not None:
                yield Check(np.array([verdict != rejection for verdict in verdicts]), *rejection)

    def filter_node(self, pod: PodInfo, node: NodeInfo, neighbours: list[PodInfo]) -> Rejection | None:
        return None

    def post_filter(self, pod: PodInfo, nodes: Nodes, diagnosis: "Diagnosis") -> Preemption | None:
        return None

    def score(self, pod: PodInfo, nodes: Nodes, feasible: Mask) -> Numbers | int:
        """Whole numbers from 0 to 100, or one for all. To score one at a time, override `score_node`."""
        scores = np.zeros(len(nodes))
        for row in np.flatnonzero(feasible).tolist():
            scores[row] = self.score_node(pod, nodes[row], nodes.pods_on(row))
        return scores

    def score_node(self, pod: PodInfo, node: NodeInfo, neighbours: list[PodInfo]) -> int:
        return 0

    def reserve(self, pod: PodInfo, node: str) -> Rejection | None:
        return None

    def unreserve(self, pod: PodInfo, node: str) -> None:
        """Runs once for each attempt that fails at or after Reserve, and never for a success."""

    def permit(self, pod: PodInfo, node: str) -> Rejection | Wait | None:
        return None

    def pre_bind(self, pod: PodInfo, node: str) -> Rejection | Awaitable[Rejection | None] | None:
        return None

    def post_bind(self, pod: PodInfo, node: str) -> Awaitable[None] | None:
        return None

    def could_help(self, pod: PodInfo, change: Change) -> bool:
        """The queueing hint: whether this change might let in a pod that the plugin rejected."""
        return True

    def watches(self, pod: PodInfo) -> Iterable[Hashable]:
        """With `topics`, an index: the hint is asked only where the pod and the change share a topic."""
        return ANYTHING

    def topics(self, change: Change) -> Iterable[Hashable]:
        return ANYTHING


class BuiltIn(Plugin):
    """berth's own plugins are trusted to score within range, and wake no pod unless they say so."""

    def itemise(self, pod: PodInfo, nodes: Nodes) -> Iterable[Check]:
        """`filter` in full detail, for the few attempts that need reasons."""
        return self.filter(pod, nodes)

    def node_rule(self, pod: PodInfo) -> NodeRule | None:
        """What a node must be like, whatever runs on it. Hints wakes the pod when a node becomes so."""
        return None

    def could_help(self, pod: PodInfo, change: Change) -> bool:
        return False

    def watches(self, pod: PodInfo) -> Iterable[Hashable]:
        return ()


class PluginError(Exception):
    """A plugin raised. It fails the pod in hand, and no other."""

    def __init__(self, plugin: Plugin, point: str, error: Exception) -> None:
        super().__init__(
            f'running {point} plugin "{plugin.name}": {type(error).__name__}: {error}'[:MAX_MESSAGE_LENGTH]
        )
        self.plugin = plugin.name
