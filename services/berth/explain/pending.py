"""Every pending pod at a glance: one explanation for each group of like pods."""

from collections.abc import Hashable, Iterator

from berth.explain.answers import Gap
from berth.explain.bench import Bench
from berth.explain.gaps import gaps_in, other_absent_kinds
from berth.explain.grouping import blocker_of
from berth.explain.pod import explain_pod
from berth.explain.text import gap_lines
from berth.model.cluster import Cluster
from berth.wording import a_few, some

MAX_GROUPS = 15


def pending_lines(cluster: Cluster, simulated_bindings: list[str]) -> Iterator[str]:
    """`simulated_bindings` are the pods that had no node in the input, and that berth has placed."""
    groups: dict[Hashable, list[str]] = {}
    for key, pod in cluster.pods.items():
        if pod.pending:
            kin = pod.shape.controller or pod.shape
            groups.setdefault((pod.shape.namespace, kin, blocker_of(pod)), []).append(key)
    pending = sum(map(len, groups.values()))
    sizes = f"{some(len(cluster.pods), 'pod')} and {some(len(cluster.nodes), 'node')}"
    yield f"At {cluster.time:%Y-%m-%dT%H:%M:%SZ}, of {sizes}: {some(pending, 'pod')} pending."
    if simulated_bindings:
        yield f"Not counted, since berth's simulation binds them: {a_few(simulated_bindings)}."

    bench = Bench(cluster)
    gaps: dict[tuple[str, str], Gap] = {(gap.kind, gap.command): gap for gap in gaps_in(cluster)}
    largest = sorted(groups.values(), key=len, reverse=True)
    for first, *others in largest[:MAX_GROUPS]:
        explanation = explain_pod(cluster, first, bench)
        gaps |= {(gap.kind, gap.command): gap for gap in explanation.gaps}
        yield from ("", f"{first} {explanation.headline}.")
        if explanation.fit and explanation.fit.fixes:
            yield f"  Checked fix: {explanation.fit.fixes[0].change}."
        if explanation.cluster_says and explanation.cluster_says.verdict == "disagrees":
            yield "  The cluster's own scheduler gives another reason."
        if others:
            yield f"  Like it: {a_few(others)}"
    if rest := [key for keys in largest[MAX_GROUPS:] for key in keys]:
        yield from ("", f"And {some(len(rest), 'more pod')}: {a_few(rest)}.")
    yield from gap_lines(list(gaps.values()), other_absent_kinds(cluster, gaps.values()))
    yield from ("", "--pod NAMESPACE/NAME tells one pod's whole story.")
