"""A comparison in lines for a person. They hold users' text, so escape them for the medium."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from berth.explain.text import gap_lines, section
from berth.explain.wording import roughly
from berth.whatif.outcomes import Comparison, DrainOutcome, RunOutcome, WorkloadOutcome
from berth.wording import MAX_EXAMPLES, a_few, duration, some, table

MAX_WORKLOADS = 15
MAX_PROBLEMS = 10


def comparison_lines(comparison: Comparison, *, check: bool) -> Iterator[str]:
    baseline, *others = comparison.runs
    yield from _figures(comparison)
    for run in others:
        lines = [*_drain(run.drain), *_failure(run), *_workloads(run.workloads)]
        yield from ("", f"{run.name}: {_gist(run, baseline)}.", *lines)
        shown = [f"  {problem}" for problem in run.problems[: MAX_PROBLEMS if check else MAX_EXAMPLES]]
        rest = [f"  and {more:,} more"] if (more := len(run.problems) - len(shown)) else []
        yield from section("Check failed" if check else "--check would fail", shown + rest)
    yield from gap_lines(comparison.gaps)
    for note in comparison.notes:
        yield from ("", note)
    if check and not any(run.problems for run in others):
        yield from ("", "Check passed.")


def _gist(run: RunOutcome, baseline: RunOutcome) -> str:
    if gain := run.bound - baseline.bound:
        return f"{some(abs(gain), 'more pod' if gain > 0 else 'fewer pod')} bound than in the baseline"
    return "as many pods bound as in the baseline"


def _figures(comparison: Comparison) -> Iterator[str]:
    runs = comparison.runs

    def row(
        title: str, read: Callable[[RunOutcome], float], write: Callable[[float], str] = _number
    ) -> list[str]:
        first, *others = map(read, runs)
        cells = [title, write(first)]
        for value in others:
            change = f"({'+' if value > first else '-'}{write(abs(value - first))})"
            cells += [write(value), change if write(value) != write(first) else ""]
        return cells

    def stranded(resource: str) -> list[str]:
        return row(
            f"Stranded {resource}", lambda run: run.stranded.get(resource, 0), partial(roughly, resource)
        )

    rows = [
        ["", runs[0].name, *(cell for run in runs[1:] for cell in (run.name, ""))],
        row("Pods bound", lambda run: run.bound),
        row("Pods pending", lambda run: run.pending),
        row("Pods evicted", lambda run: run.evicted),
        row("  by preemption", lambda run: run.preempted),
        row("Wait, median", lambda run: run.wait_seconds["p50"], duration),
        row("Wait, 99th percentile", lambda run: run.wait_seconds["p99"], duration),
        row("Wait, longest", lambda run: run.wait_seconds["max"], duration),
        row("Peak nodes in use", lambda run: run.peak_nodes),
        row(f"Node-hours over {duration(comparison.seconds)}", lambda run: run.node_hours),
        *map(stranded, dict.fromkeys(resource for run in runs for resource in run.stranded)),
        row("Widest zone skew", lambda run: run.zone_skew),
    ]
    return (line.removeprefix("  ") for line in table(rows, "<>" + "><" * (len(runs) - 1)))


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.2f}"


def _nodes(names: tuple[str, ...]) -> str:
    return f"{some(len(names), 'node')} ({a_few(names)})"


def _drain(drain: DrainOutcome | None) -> Iterator[str]:
    if drain is None:
        return
    what = f"  The drain of {_nodes(drain.nodes)}"
    if drain.seconds is None:
        left = sum(len(blocker.pods) for blocker in drain.blockers)
        yield f"{what} is blocked, with {left:,} of {some(drain.pods, 'pod')} left:"
    else:
        yield f"{what} evicts {some(drain.pods, 'pod')}, and is done after {duration(drain.seconds)}."
    for blocker in drain.blockers[:MAX_PROBLEMS]:
        yield f"    {a_few(blocker.pods)}: {blocker.reason}"
    if drain.returned:
        yield f"  These tolerate the cordon, and land there again: {a_few(drain.returned)}."


def _failure(run: RunOutcome) -> Iterator[str]:
    if (failure := run.failure) is None:
        return
    yield f"  The loss of {_nodes(failure.nodes)} takes down {some(failure.pods, 'pod')}, DaemonSets aside."
    if times := [each.recovery_seconds for each in run.workloads if each.recovery_seconds is not None]:
        who = some(len(times), "workload") if failure.unrecovered else "every workload"
        yield f"  Time to recover: {duration(max(times))} for {who}."
        yield "  That includes the nodes' grace period, each zone's rate of eviction, and tolerationSeconds."
    if failure.unrecovered:
        yield f"  Never recovered: {a_few(failure.unrecovered)}."


def _workloads(workloads: tuple[WorkloadOutcome, ...]) -> Iterator[str]:
    """In a small cluster all of them, and otherwise those that the scenario touches."""
    if len(workloads) <= MAX_WORKLOADS:
        yield from _workload_table(workloads)
        return
    bare = [each for each in workloads if each.kind == "Pod" and not each.added]
    owned = [each for each in workloads if each.kind != "Pod" or each.added]
    touched = [
        each
        for each in owned
        if each.before != each.after or each.why or each.added or each.recovery_seconds is not None
    ]
    yield from _workload_table([*touched[:MAX_WORKLOADS], *bare[:MAX_EXAMPLES]])
    if rest := touched[MAX_WORKLOADS:]:
        short = sum(each.after < each.before for each in rest)
        yield f"  And {some(len(rest), 'more workload')}, {short or 'none'} of them with fewer replicas."
    if bare[MAX_EXAMPLES:]:
        lost = sum(each.after < each.before for each in bare)
        yield f"  Of the pods with no controller, {lost:,} lose a place and {len(bare) - lost:,} gain one."
    if untouched := len(owned) - len(touched):
        yield f"  No change in replicas: {some(untouched, 'other workload')}."


def _workload_table(workloads: Sequence[WorkloadOutcome]) -> Iterator[str]:
    rows = [
        [f"{each.kind} {each.name}", *map(_number, (each.desired, each.before, each.after)), _remark(each)]
        for each in workloads
    ]
    header, *lines = table([["Workload", "Desired", "Before", "After", ""], *rows], "<>>><")
    if lines:
        yield header
    for line, each in zip(lines, workloads, strict=True):
        yield line
        yield from (f"      {reason}" for reason in each.why)


def _remark(workload: WorkloadOutcome) -> str:
    if workload.recovery_seconds is not None:
        return f"placed again after {duration(workload.recovery_seconds)}"
    return "applied" if workload.added else ""
