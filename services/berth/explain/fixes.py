"""Single changes that would let a pod bind. Each is only a guess until the plugins have been run on it."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from berth.explain.answers import Fix
from berth.explain.bench import Bench, respecified
from berth.explain.lacks import Lacks
from berth.explain.obstacles import Survey
from berth.explain.pod_edits import pod_edits
from berth.model.node import HOSTNAME, LEGACY_ZONE, UNSCHEDULABLE, ZONE
from berth.model.state import NodeInfo, PodInfo
from berth.wording import a_few

MAX_FIXES = 3
NODES_TRIED = 10
PODS_TRIED_ON_EACH = 3

_NEW_NODE = "a new node"
_STATE_TAINTS = "node.kubernetes.io/"
_TIED_TO_NODE = ("DaemonSet", "Node")


class Guess(NamedTuple):
    """`size` orders changes from 0 to 1, as `pod_edits` does. Only one of each size is worth telling."""

    size: float
    change: str
    pod: PodInfo
    others: dict[str, PodInfo | None] = {}
    node: NodeInfo | None = None


def checked_fixes(bench: Bench, survey: Survey, lacks: Lacks) -> tuple[Fix, ...]:
    guesses = [
        *_spec_changes(bench, survey),
        *_node_repairs(survey),
        *_departures(survey, lacks),
        *_new_nodes(survey),
    ]
    fixes: dict[float, Fix] = {}
    for guess in sorted(guesses, key=lambda each: each.size):
        if guess.size not in fixes and len(fixes) < MAX_FIXES:
            with bench.supposing(guess.others, guess.node):
                if bench.would_bind(guess.pod) and (node := bench.cycle(guess.pod).choose()):
                    fixes[guess.size] = Fix(guess.change, node)
    return tuple(fixes.values())


def _spec_changes(bench: Bench, survey: Survey) -> Iterator[Guess]:
    pod, owner = survey.pod, survey.pod.shape.controller
    own_terms = pod.shape.spec.affinity.pod_anti_affinity
    for size, change, spec in pod_edits(survey):
        yield Guess(size, change, respecified(pod, spec))
        if owner and spec.affinity.pod_anti_affinity != own_terms:
            # Anti-affinity works both ways, so its siblings would go on repelling it.
            siblings: dict[str, PodInfo | None] = {
                key: respecified(other, replace(other.pod.spec, affinity=spec.affinity))
                for key, other in bench.cluster.pods.items()
                if other.shape.controller == owner and other.counts_on and key != pod.key
            }
            change = f"{change}, in every pod of {owner.kind} {owner.name}"
            yield Guess(size, change, respecified(pod, spec), siblings)


def _node_repairs(survey: Survey) -> Iterator[Guess]:
    out_of_use = (
        node
        for node in map(survey.nodes.__getitem__, survey.nearest_first)
        if node.cordoned or any(taint.key.startswith(_STATE_TAINTS) for taint in node.taints)
    )
    for _, node in zip(range(NODES_TRIED), out_of_use, strict=False):
        if node.cordoned:
            yield Guess(0, f"uncordon {node.name}", survey.pod, node=_uncordoned(node))
        cured = [
            each for each in node.taints if each.key.startswith(_STATE_TAINTS) and each.key != UNSCHEDULABLE
        ]
        if cured:
            troubles = a_few(sorted({each.key.removeprefix(_STATE_TAINTS) for each in cured}))
            healthy = replace(node, taints=tuple(each for each in node.taints if each not in cured))
            yield Guess(
                0.25, f"bring {node.name} back to health (it is tainted {troubles})", survey.pod, node=healthy
            )


def _uncordoned(node: NodeInfo) -> NodeInfo:
    reported = replace(node.node, spec=replace(node.node.spec, unschedulable=False))
    return replace(
        node, node=reported, taints=tuple(each for each in node.taints if each.key != UNSCHEDULABLE)
    )


def _departures(survey: Survey, lacks: Lacks) -> Iterator[Guess]:
    """A sibling's place is no gain, and a more important pod would only take its own back."""
    pod = survey.pod
    for row in survey.nearest_first[:NODES_TRIED]:
        short = {
            each.resource: pod.shape.requests[each.resource] - survey.free(each.resource)[row]
            for each in survey.on(row)
            if each.resource
        }
        rivals = [other for other, _ in lacks.rivals(survey.nodes[row])]
        suspects = [
            other
            for other in rivals or survey.nodes.pods_on(row)
            if all(other.shape.requests.get(resource, 0) >= amount for resource, amount in short.items())
            if other.terminating or _may_give_way(other, pod)
        ]
        suspects.sort(key=lambda other: _reluctance(other, pod, list(short)))
        for other in suspects[:PODS_TRIED_ON_EACH]:
            if other.terminating:
                yield Guess(
                    0.01, f"let {other.key} finish terminating on {other.node}", pod, {other.key: None}
                )
            else:
                yield Guess(0.7, f"take {other.key} off {other.node}", pod, {other.key: None})


def _may_give_way(other: PodInfo, pod: PodInfo) -> bool:
    owner = other.shape.controller
    is_fixed = owner is not None and (owner.kind in _TIED_TO_NODE or owner == pod.shape.controller)
    return not is_fixed and other.shape.priority <= pod.shape.priority


def _reluctance(other: PodInfo, pod: PodInfo, short: list[str]) -> tuple[bool, bool, int, list[int]]:
    ports = {each.port for each in pod.shape.host_ports}
    holds_no_port = ports.isdisjoint(each.port for each in other.shape.host_ports)
    return (
        holds_no_port,
        not other.terminating,
        other.shape.priority,
        [other.shape.requests[each] for each in short],
    )


def _new_nodes(survey: Survey) -> Iterator[Guess]:
    """One guess for each size of node in each zone. A new node gets the DaemonSets' pods too."""
    models: dict[object, int] = {}
    for row in survey.nearest_first:
        node = survey.nodes[row]
        if all(node.allocatable.get(name, 0) >= amount for name, amount in survey.pod.shape.requests.items()):
            models.setdefault((node.labels.get(ZONE), node.allocatable.get("cpu")), row)
    for row in list(models.values())[:NODES_TRIED]:
        model = survey.nodes[row]
        daemons: dict[str, PodInfo | None] = {
            f"{each.key} again": replace(each, key=f"{each.key} again", node=_NEW_NODE)
            for each in survey.nodes.pods_on(row)
            if each.shape.controller and each.shape.controller.kind in _TIED_TO_NODE
        }
        change = f"add a node like {model.name}"
        yield Guess(0.8, change, survey.pod, daemons, _twin(model, {}))
        if zones := {key: "a new zone" for key in (ZONE, LEGACY_ZONE) if key in model.labels}:
            yield Guess(0.8, f"{change}, but in a new zone", survey.pod, daemons, _twin(model, zones))


def _twin(model: NodeInfo, labels: dict[str, str]) -> NodeInfo:
    metadata = replace(
        model.node.metadata, name=_NEW_NODE, labels=model.labels | {HOSTNAME: _NEW_NODE} | labels
    )
    taints = tuple(each for each in model.taints if not each.key.startswith(_STATE_TAINTS))
    return _uncordoned(
        replace(model, name=_NEW_NODE, node=replace(model.node, metadata=metadata), taints=taints)
    )
