"""How a replay ended, in lines for a person. They hold users' text, so escape them for the medium."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from berth.model.cluster import Cluster
from berth.model.records import Bound, Decision, Evicted, Tainted
from berth.model.state import PodInfo
from berth.replay.tally import Tally
from berth.replay.zone_use import zone_table
from berth.standins.kubelets import is_dead
from berth.wording import a_few, duration, some

MAX_GROUPS = 10

# Admission counts these among its skips, but they have done their work.
_HEARD = ("heartbeat", "alive")
# What becomes of a pod that cannot stop, by the kind of its controller.
_USUAL_FATE = "Replaced by their controllers."
_FATES: dict[str | None, str] = {
    None: "Lost: no controller replaces them.",
    **dict.fromkeys(("DaemonSet", "Node"), "Not replaced: they belong to their node."),
    "StatefulSet": "Not replaced until their node returns, is deleted or is tainted out of service.",
}


def summary(cluster: Cluster, tally: Tally, start: datetime) -> Iterator[str]:
    def heading(title: str, kind: type[Decision], count: int) -> str:
        first_at = None if kind is Bound else tally.first_at.get(kind)
        since = f", the first after {duration((first_at - start).total_seconds())}" if first_at else ""
        advice = " (advice only)" if kind.__name__ in cluster.config.settings.advisory else ""
        return f"{title}: {count:,}{advice}{since}"

    yield f"Replayed {duration((cluster.time - start).total_seconds())} from {start:%Y-%m-%dT%H:%M:%SZ}."
    yield _at_the_end(cluster)
    yield ""
    yield heading("Bound", Bound, tally.bound)
    if tally.bound and not tally.waits.longest:
        yield "  Waiting times: none, each pod was bound as it arrived"
    elif tally.bound:
        shares = [f"{share}% within {duration(tally.waits.percentile(share))}" for share in (50, 90, 99)]
        yield f"  Waiting times: {', '.join(shares)}, longest {duration(tally.waits.longest)}"
    yield from _pending(cluster)
    if tally.deleted_while_pending:
        yield f"Deleted while pending: {tally.deleted_while_pending:,}"
    yield heading("Evicted", Evicted, tally.evicted.total())
    yield from _counted(tally.evicted)
    if tally.tainted:
        yield heading("Taints added", Tainted, tally.tainted.total())
        yield from _counted(tally.tainted)
    yield from _dead_nodes(cluster)
    if tally.undone:
        yield f"Undone: {tally.undone:,}"
    if skipped := Counter({what: count for what, count in cluster.skipped.items() if what not in _HEARD}):
        yield f"Skipped: {skipped.total():,}"
        yield from _counted(skipped)
    if cluster.nodes:
        yield ""
        yield from zone_table(cluster)


def _at_the_end(cluster: Cluster) -> str:
    holding = [pod for pod in cluster.pods.values() if pod.holds_room]
    oddities = {
        "terminating": sum(pod.terminating for pod in holding),
        "on nodes that the input lacks": sum(pod.node not in cluster.nodes for pod in holding),
    }
    noted = ", ".join(f"{count:,} {what}" for what, count in oddities.items() if count)
    placed = f"{some(len(holding), 'pod')} placed" + (f" ({noted})" if noted else "")
    return f"At the end: {some(len(cluster.nodes), 'node')}, {placed}."


def _pending(cluster: Cluster) -> Iterator[str]:
    schedulers = {profile.scheduler_name for profile in cluster.config.scheduler.profiles}
    groups: dict[frozenset[str], list[PodInfo]] = defaultdict(list)
    left_to_others: Counter[str] = Counter()
    for pod in cluster.pods.values():
        if pod.pending and pod.shape.scheduler_name in schedulers:
            groups[_gist(_why_pending(pod))].append(pod)
        elif pod.pending:
            left_to_others[pod.shape.scheduler_name] += 1

    keys_by_reason = {
        _why_pending(max(pods, key=_last_tried)): [pod.key for pod in pods] for pods in groups.values()
    }
    yield from _grouped("Pending", keys_by_reason)
    if left_to_others:
        yield f"Left to other schedulers: {left_to_others.total():,}"
        yield from _counted(left_to_others)


def _last_tried(pod: PodInfo) -> int:
    return pod.setback.seq if pod.setback else 0


def _gist(message: str) -> frozenset[str]:
    """Its reasons, without the counts of nodes that differ from one attempt to the next."""
    return frozenset(re.split(r"[:,] \d+ |\d+/\d+ |\.$", message))


def _why_pending(pod: PodInfo) -> str:
    if pod.terminating:
        return "Being deleted."
    if pod.standing == "advised":
        return "Fits, but the binding was only advice."
    if pod.setback is None:
        return "Not tried yet."
    if pod.setback.stage == "PreEnqueue":
        return f"Gated: {pod.setback.message}"
    message, _, _ = pod.setback.message.partition(" preemption: ")
    return f"Nominated, and waits for room: {message}" if pod.nominated else message


def _dead_nodes(cluster: Cluster) -> Iterator[str]:
    dead = [node.name for node in cluster.nodes.values() if is_dead(node)]
    if dead:
        yield f"Nodes down at the end: {len(dead):,} ({a_few(dead)})"
    stuck: dict[str, list[str]] = defaultdict(list)
    for pod in (pod for name in dead for pod in cluster.on(name).pods.values() if pod.terminating):
        controller = pod.shape.controller
        stuck[_FATES.get(controller.kind if controller else None, _USUAL_FATE)].append(pod.key)
    if stuck:
        yield from _grouped("Stuck terminating on those nodes", stuck)


def _grouped(title: str, keys_by_reason: Mapping[str, Sequence[str]]) -> Iterator[str]:
    counts = Counter({reason: len(keys) for reason, keys in keys_by_reason.items()})
    yield f"{title}: {counts.total():,}"
    yield from _counted(counts, keys_by_reason)


def _counted(counts: Counter[str], examples: Mapping[str, Sequence[str]] | None = None) -> Iterator[str]:
    """The largest groups, each with a few of its members."""
    largest = counts.most_common(MAX_GROUPS)
    width = len(f"{counts.total():,}") + 2
    for name, count in largest:
        yield f"{count:>{width},}  {name}"
        if examples:
            yield f"{'':{width}}  {a_few(examples[name])}"
    if rest := counts.total() - sum(count for _, count in largest):
        yield f"{rest:>{width},}  in {some(len(counts) - MAX_GROUPS, 'smaller group')}"
