"""What the API tells of the log, and of the whole cluster at one moment."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime
from heapq import nsmallest

from msgspec import Struct

from berth.explain import StoryLine, blocker_of
from berth.history.figures import Series
from berth.history.projection import Projection, seq_of
from berth.model.cluster import Cluster
from berth.model.node import Taint, zone_of
from berth.model.records import BEGINNING
from berth.model.resources import Amounts
from berth.model.state import NodeInfo

MAX_BLOCKERS = 30
PODS_PER_BLOCKER = 50
RECENT_LINES = 30
MAX_MATCHES = 20


class Moment(Struct):
    seq: int
    time: datetime


class Log(Struct):
    """`first` and `last` bound the moments that can be shown. The figures may reach further back."""

    name: str
    live: bool
    simulated: bool
    first: Moment
    last: Moment
    figures: Series


class NodeSummary(Struct):
    name: str
    zone: str | None
    ready: str | None
    cordoned: bool
    taints: tuple[Taint, ...]
    allocatable: Amounts
    requested: Amounts
    pods: int
    terminating: int


class Blocked(Struct):
    blocker: str
    count: int
    pods: list[str]


class Overview(Struct):
    """`previous` and `next` end the nearest instants in which something happened to a pod or a node."""

    at: Moment
    previous: int | None
    next: int | None
    placed: int
    terminating: int
    pending: int
    blocked: list[Blocked]
    nodes: list[NodeSummary]
    recent: list[StoryLine]


class Match(Struct):
    """`state` is a pod's node or blocker, a node's zone, or "absent" if it does not exist at the moment."""

    kind: str
    key: str
    state: str


def moment_of(projection: Projection, seq: int) -> Moment:
    return Moment(seq, projection.timeline.time_of(seq))


def log_of(projection: Projection, name: str) -> Log:
    timeline, retention = projection.timeline, projection.retention
    first, last = moment_of(projection, timeline.first_seq), moment_of(projection, timeline.head.seq)
    since = min(first.time, last.time - retention.age) if retention else BEGINNING
    figures = projection.figures.series(since, last.time)
    return Log(name, retention is not None, projection.replayed, first, last, figures)


def overview_at(projection: Projection, seq: int) -> Overview:
    timeline, activity = projection.timeline, projection.activity
    cluster = timeline.at(seq)
    told = bisect_right(activity, seq, key=seq_of)
    earlier = bisect_left(activity, cluster.time, key=lambda line: line.time)
    terminating = Counter(pod.node for pod in cluster.pods.values() if pod.terminating and pod.holds_room)
    blocked = _blocked(cluster)
    return Overview(
        at=Moment(seq, cluster.time),
        previous=timeline.seq_at(activity[earlier - 1].time) if earlier else None,
        next=timeline.seq_at(activity[told].time) if told < len(activity) else None,
        placed=sum(len(held.pods) for held in cluster.occupancy.values()) - terminating.total(),
        terminating=terminating.total(),
        pending=sum(each.count for each in blocked),
        blocked=blocked[:MAX_BLOCKERS],
        nodes=[summary_of(cluster, cluster.nodes[name], terminating[name]) for name in sorted(cluster.nodes)],
        recent=activity[max(told - RECENT_LINES, 0) : told][::-1],
    )


def summary_of(cluster: Cluster, node: NodeInfo, terminating: int) -> NodeSummary:
    held = cluster.on(node.name)
    return NodeSummary(
        node.name,
        zone_of(node.labels),
        node.ready,
        node.cordoned,
        node.taints,
        node.allocatable,
        held.requested,
        len(held.pods),
        terminating,
    )


def _blocked(cluster: Cluster) -> list[Blocked]:
    """The largest group first, and in each the pods that have waited longest."""
    groups: dict[str, list[str]] = defaultdict(list)
    for pod in sorted((pod for pod in cluster.pods.values() if pod.pending), key=lambda pod: pod.arrived_seq):
        groups[blocker_of(pod)].append(pod.key)
    blocked = [Blocked(blocker, len(keys), keys[:PODS_PER_BLOCKER]) for blocker, keys in groups.items()]
    return sorted(blocked, key=lambda each: (-each.count, each.blocker))


def matches_at(projection: Projection, seq: int, query: str) -> list[Match]:
    """By part of a name, or by a whole `label=value`. Names match at any time in the log."""
    cluster, query = projection.timeline.at(seq), query.strip()
    label, is_label, value = query.partition("=")
    found: Iterable[tuple[str, str]]
    if is_label:
        found = [
            *(("Node", name) for name, node in cluster.nodes.items() if node.labels.get(label) == value),
            *(("Pod", key) for key, pod in cluster.pods.items() if pod.shape.labels.get(label) == value),
        ]
    else:
        part = query.lower()
        told = (story.lines[0] for story in projection.stories.rows.values())
        found = {
            *(("Node", name) for name in cluster.nodes if part in name.lower()),
            *(("Pod", key) for key in cluster.pods if part in key.lower()),
            *((line.kind, line.key) for line in told if part in line.key.lower()),
        }

    def rank(match: tuple[str, str]) -> tuple[bool, bool, str, str]:
        kind, key = match
        return query not in (key, key.rpartition("/")[2]), cluster.find(kind, key) is None, kind, key

    return [
        Match(kind, key, _state_of(cluster, kind, key)) for kind, key in nsmallest(MAX_MATCHES, found, rank)
    ]


def _state_of(cluster: Cluster, kind: str, key: str) -> str:
    if kind == "Node":
        return zone_of(cluster.nodes[key].labels) or "" if key in cluster.nodes else "absent"
    pod = cluster.pods.get(key)
    return blocker_of(pod) or pod.node if pod else "absent"
