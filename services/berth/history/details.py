"""What the API tells of one pod or node, at one moment."""

from bisect import bisect_right
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from berth.explain import Bench, PodExplanation, StoryLine, explain_pod
from berth.explain.answers import Ranking
from berth.explain.pod import explain_standing
from berth.explain.ranking import ranking_of
from berth.explain.rereading import Attempt, Rereader
from berth.history.overview import Moment, NodeSummary, moment_of, summary_of
from berth.history.projection import Projection, seq_of
from berth.history.stories import Story
from berth.history.timeline import Timeline
from berth.model.cluster import Cluster
from berth.model.records import Bound
from berth.model.resources import Amounts
from berth.model.selectors import Labels
from berth.model.state import PodInfo
from berth.plugins.interface import PluginError

LINES_EACH_WAY = 100
MAX_RESIDENTS = 500


class Excerpt(Struct):
    """The lines around the moment, those still to come included."""

    lines: list[StoryLine]
    left_out: int


class PodDetail(Struct):
    """`explanation` is None at a moment when the pod does not exist."""

    at: Moment
    story: Excerpt
    explanation: PodExplanation | None = None
    labels: Labels = {}
    requests: Amounts = {}


class Resident(Struct):
    pod: str
    requests: Amounts
    terminating: bool


class NodeDetail(Struct):
    """`node` is None at a moment when the node does not exist."""

    at: Moment
    story: Excerpt
    pods: list[Resident]
    node: NodeSummary | None = None
    labels: Labels = {}


def pod_at(projection: Projection, seq: int, key: str) -> PodDetail | None:
    cluster, story = projection.timeline.at(seq), projection.stories.of("Pod", key)
    detail = PodDetail(moment_of(projection, seq), _excerpt(story, seq))
    if (pod := cluster.pods.get(key)) is None:
        return detail if story else None
    explanation = _as_bound(projection.timeline, cluster, pod) or explain_pod(
        projection.timeline.at(seq), key
    )
    return replace(detail, explanation=explanation, labels=pod.shape.labels, requests=pod.shape.requests)


def node_at(projection: Projection, seq: int, name: str) -> NodeDetail | None:
    cluster, story = projection.timeline.at(seq), projection.stories.of("Node", name)
    held = sorted(cluster.on(name).pods.items())
    pods = [Resident(key, pod.shape.requests, pod.terminating) for key, pod in held]
    detail = NodeDetail(moment_of(projection, seq), _excerpt(story, seq), pods[:MAX_RESIDENTS])
    if (node := cluster.nodes.get(name)) is None:
        return detail if story or pods else None
    summary = summary_of(cluster, node, sum(each.terminating for each in pods))
    return replace(detail, node=summary, labels=node.labels)


def _excerpt(story: Story | None, seq: int) -> Excerpt:
    if story is None:
        return Excerpt([], 0)
    told = bisect_right(story.lines, seq, key=seq_of)
    lines = story.lines[max(told - LINES_EACH_WAY, 0) : told + LINES_EACH_WAY]
    return Excerpt(lines, story.left_out + len(story.lines) - len(lines))


def _as_bound(timeline: Timeline, cluster: Cluster, pod: PodInfo) -> PodExplanation | None:
    """With the scores as the scheduler saw them. None unless they lead to the node that it chose."""
    bound = timeline.record(pod.bound_seq)
    if not isinstance(bound, Bound) or bound.reserved or bound.basis < timeline.first_seq:
        return None
    explanation = explain_standing(cluster, pod)
    bench = Bench(timeline.at(bound.basis))
    found: list[Ranking] = []

    def recompute(attempt: Attempt, waiting: PodInfo) -> None:
        if attempt is bound and (cycle := bench.strict_cycle(waiting)).choose() == bound.node:
            found.append(ranking_of(cycle, bound.node, bound.basis))

    # These records lie past the basis, so they are only assumed, and none is to be folded.
    with suppress(PluginError):
        Rereader(bench, lambda _: (), recompute).read(timeline.between(bound.basis, bound.seq))
    return replace(explanation, ranking=found[0]) if found else None
