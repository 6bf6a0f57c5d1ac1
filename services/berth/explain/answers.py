"""The parts of an explanation. Their text holds users' names and labels, so escape it for the medium."""

from typing import Literal

from msgspec import Struct

PodStanding = Literal[
    "pending",
    "gated",
    "nominated",
    "other-scheduler",
    "reserved",  # holds room while Permit and PreBind run
    "not-started",  # bound, and its kubelet has yet to start it
    "bound",
    "terminating",
    "finished",
    "deleted",
]


class NodeGroup(Struct, frozen=True):
    """The nodes that one thing keeps the pod from. On `alone` of them nothing else does."""

    plugin: str
    reason: str
    count: int
    alone: int
    examples: tuple[str, ...]


class NearMiss(Struct, frozen=True):
    node: str
    lacks: tuple[str, ...]


class Fix(Struct, frozen=True):
    """With this one change, the plugins put the pod on `node`."""

    change: str
    node: str


class Fit(Struct, frozen=True):
    """What the filters make of a pod that has no node.

    `message` is kube-scheduler's, and empty if a node fits. `candidates` counts the nodes that are not
    set apart, and `obstacles` is about those. `fixes` has the smallest first.
    """

    blocker: str
    nodes: int
    feasible: int = 0
    message: str = ""
    candidates: int = 0
    obstacles: tuple[NodeGroup, ...] = ()
    near_misses: tuple[NearMiss, ...] = ()
    set_apart: tuple[NodeGroup, ...] = ()
    preemption: str = ""
    fixes: tuple[Fix, ...] = ()


class NodeScore(Struct, frozen=True):
    """Weighted, by plugin. Nodes that are tied share a rank."""

    node: str
    rank: int
    score: int
    scores: dict[str, int]


class Ranking(Struct, frozen=True):
    """`scores` starts with `node`, unless `objections` says why that does not pass the filters.

    `basis` is that of the decision which this recomputes. With none, the scores are hypothetical.
    """

    node: str
    feasible: int
    nodes: int
    tied: int
    scores: tuple[NodeScore, ...]
    objections: tuple[str, ...] = ()
    nominated: bool = False
    basis: int | None = None


class ClusterMessage(Struct, frozen=True):
    """The pod's own `PodScheduled` condition, and how berth's finding compares."""

    message: str
    verdict: Literal["agrees", "counts-differ", "disagrees", "not-checked"]
    remark: str


class Gap(Struct, frozen=True):
    """Something that the input lacks. `unchecked` names the plugins that were left out for want of it."""

    kind: str
    text: str
    command: str
    unchecked: tuple[str, ...] = ()


class PodExplanation(Struct, frozen=True):
    """`headline` follows the pod's name. `absent_kinds` are those that the input lacks and no gap names."""

    pod: str
    standing: PodStanding
    headline: str
    node: str = ""
    fit: Fit | None = None
    ranking: Ranking | None = None
    cluster_says: ClusterMessage | None = None
    gaps: tuple[Gap, ...] = ()
    absent_kinds: tuple[str, ...] = ()
