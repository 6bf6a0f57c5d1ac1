"""How a replay ended, in lines for a person. They hold users' text, so escape them for the medium."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from itertools import islice

from berth.model.cluster import Cluster
from berth.model.state import PodInfo
from berth.replay.tally import Tally
from berth.replay.zone_use import zone_table

MAX_GROUPS = 10
MAX_EXAMPLES = 3

# Admission counts these among its skips, but they have done their work.
_HEARD = ("heartbeat", "alive")


def summary(cluster: Cluster, tally: Tally, start: datetime) -> Iterator[str]:
    advisory = cluster.config.settings.advisory
    advice = {kind: " (advice only)" if kind in advisory else "" for kind in ("Bound", "Evicted", "Tainted")}
    yield f"Replayed {duration((cluster.time - start).total_seconds())} from {start:%Y-%m-%dT%H:%M:%SZ}."
    yield _at_the_end(cluster)
    yield ""
    yield f"Bound: {tally.bound:,}{advice['Bound']}"
    if tally.bound and not tally.waits.longest:
        yield "  Waiting times: none, each pod was bound as it arrived"
    elif tally.bound:
        shares = [f"{share}% within {duration(tally.waits.percentile(share))}" for share in (50, 90, 99)]
        yield f"  Waiting times: {', '.join(shares)}, longest {duration(tally.waits.longest)}"
    yield from _pending(cluster)
    if tally.deleted_while_pending:
        yield f"Deleted while pending: {tally.deleted_while_pending:,}"
    yield f"Evicted: {tally.evicted.total():,}{advice['Evicted']}"
    yield from _counted(tally.evicted)
    if tally.tainted:
        yield f"Taints added: {tally.tainted.total():,}{advice['Tainted']}"
        yield from _counted(tally.tainted)
    if tally.undone:
        yield f"Undone: {tally.undone:,}"
    if skipped := Counter({what: count for what, count in cluster.skipped.items() if what not in _HEARD}):
        yield f"Skipped: {skipped.total():,}"
        yield from _counted(skipped)
    if cluster.nodes:
        yield ""
        yield from zone_table(cluster)


def duration(seconds: float) -> str:
    """In its two largest units, as in `2h5m`."""
    if seconds < 59.95:
        return f"{seconds:.3g}s"
    minutes, rest = divmod(round(seconds), 60)
    parts = [(minutes // 1440, "d"), (minutes // 60 % 24, "h"), (minutes % 60, "m"), (rest, "s")]
    first = next(index for index, (amount, _) in enumerate(parts) if amount)
    return "".join(f"{amount}{unit}" for amount, unit in parts[first : first + 2] if amount)


def _at_the_end(cluster: Cluster) -> str:
    holding = [pod for pod in cluster.pods.values() if pod.holds_room]
    oddities = {
        "terminating": sum(pod.terminating for pod in holding),
        "on nodes that the input lacks": sum(pod.node not in cluster.nodes for pod in holding),
    }
    noted = ", ".join(f"{count:,} {what}" for what, count in oddities.items() if count)
    placed = f"{_some(len(holding), 'pod')} placed" + (f" ({noted})" if noted else "")
    return f"At the end: {_some(len(cluster.nodes), 'node')}, {placed}."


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
    counts = Counter({reason: len(keys) for reason, keys in keys_by_reason.items()})
    yield f"Pending: {counts.total():,}"
    yield from _counted(counts, keys_by_reason)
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


def _counted(counts: Counter[str], examples: Mapping[str, Iterable[str]] | None = None) -> Iterator[str]:
    """The largest groups, each with a few of its members."""
    largest = counts.most_common(MAX_GROUPS)
    width = len(f"{counts.total():,}") + 2
    for name, count in largest:
        yield f"{count:>{width},}  {name}"
        if examples:
            more = f" and {count - MAX_EXAMPLES:,} more" if count > MAX_EXAMPLES else ""
            yield f"{'':{width}}  {', '.join(islice(examples[name], MAX_EXAMPLES))}{more}"
    if rest := counts.total() - sum(count for _, count in largest):
        yield f"{rest:>{width},}  in {_some(len(counts) - MAX_GROUPS, 'smaller group')}"


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
