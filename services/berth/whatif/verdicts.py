"""Sets one run's workloads beside the baseline's, and says what `--check` objects to."""

from collections.abc import Iterator
from functools import cached_property

from berth.explain import Bench, explain_pod
from berth.explain.answers import Gap
from berth.model.cluster import Reference
from berth.whatif.additions import unsupported_in, workloads_in
from berth.whatif.census import TIED_TO_NODES, Replicas, census, stranded, zone_skew
from berth.whatif.outcomes import DrainOutcome, RunOutcome, WorkloadOutcome
from berth.whatif.run import Run
from berth.wording import a_few, some

# Explaining a pod runs every plugin many times over.
MAX_EXPLAINED = 20

_NONE = Replicas()


class Verdict:
    def __init__(self, run: Run, baseline: "Verdict | None" = None) -> None:
        self.gaps: list[Gap] = []
        self._run, self._cluster = run, run.cluster
        self._census = census(run.cluster)
        self._baseline = baseline._census if baseline else self._census
        self._added = dict.fromkeys(workloads_in(run.changes.add))
        self._explained = 0

    def outcome(self) -> RunOutcome:
        run, tally = self._run, self._run.tally
        pods = [pod for pod in self._cluster.pods.values() if not pod.terminating]
        workloads = tuple(self._workloads())
        drain = run.drain.outcome() if run.drain else None
        waits = {f"p{share}": tally.waits.percentile(share) for share in (50, 90, 99)}
        return RunOutcome(
            run.name,
            bound=sum(pod.standing == "placed" for pod in pods),
            pending=sum(pod.pending for pod in pods),
            preempted=tally.evicted["Preemption"],
            evicted=tally.evicted.total(),
            wait_seconds=waits | {"max": tally.waits.longest},
            peak_nodes=run.meter.peak,
            node_hours=round(run.meter.node_seconds / 3600, 3),
            stranded=stranded(self._cluster, run.meter.in_use),
            zone_skew=zone_skew(self._cluster, self._census),
            workloads=workloads,
            drain=drain,
            failure=run.failure.outcome() if run.failure else None,
            problems=tuple(self._problems(workloads, drain)),
        )

    def _workloads(self) -> Iterator[WorkloadOutcome]:
        """Those that lose most come first. A pod with no controller is listed only if its lot changes."""
        counts = {
            each: (len(self._baseline.get(each, _NONE).serving), len(self._census.get(each, _NONE).serving))
            for each in {**self._baseline, **self._census, **self._added}
        }
        recoveries = self._run.failure.recovery_seconds if self._run.failure else {}
        for each in sorted(
            counts, key=lambda each: (each not in self._added, counts[each][1] - counts[each][0], each)
        ):
            (before, after), added = counts[each], each in self._added
            if each[0] not in ("Pod", "Node") or before != after or added:
                desired, pending = self._desired(each), len(self._census.get(each, _NONE).pending)
                is_worse = after < before or pending > len(self._baseline.get(each, _NONE).pending)
                why = self._why(each, desired) if is_worse or (added and (pending or after < desired)) else ()
                yield WorkloadOutcome(
                    *each, desired, before, after, pending, added, recoveries.get(each), why
                )

    def _desired(self, workload: Reference) -> int:
        """Where nothing says how many, it is as many as there are, placed or not."""
        kind, key = workload
        held = self._cluster.objects.get(kind, {}).get(key)
        written: int | None = getattr(getattr(held, "spec", None), "replicas", None)
        if written is not None:
            return written
        own, before = self._census.get(workload, _NONE).active, self._baseline.get(workload, _NONE).active
        return own if kind in TIED_TO_NODES or (kind == "Job" and workload in self._added) else before or own

    def _why(self, workload: Reference, desired: int) -> tuple[str, ...]:
        kind, replicas = workload[0], self._census.get(workload, _NONE)
        reasons = []
        if kind in TIED_TO_NODES and replicas.stuck:
            reasons.append(f"{some(len(replicas.stuck), 'pod')} went down with the nodes, as expected")
        elif unevicted := [pod.key for pod in replicas.stuck if not pod.terminating]:
            reasons.append(f"nothing evicts {a_few(unevicted)} from a dead node")
        elif kind == "StatefulSet" and replicas.stuck:
            names = a_few([pod.key for pod in replicas.stuck])
            reasons.append(
                f"{names} cannot be replaced until the dead node is deleted or tainted out of service"
            )
        elif kind == "Pod" and not replicas.pending:
            reasons.append("lost: it has no controller, so nothing replaces it")
        if replicas.pending and self._explained < MAX_EXPLAINED:
            self._explained += 1
            explanation = explain_pod(self._cluster, replicas.pending[-1].key, self._bench)
            self.gaps += [gap for gap in explanation.gaps if gap.kind != "CSINode"]
            reasons.append(f"{explanation.pod} {explanation.headline}")
        if not reasons and workload in self._added and len(replicas.serving) == desired:
            reasons.append("--add scales it down")
        return tuple(reasons)

    def _problems(self, workloads: tuple[WorkloadOutcome, ...], drain: DrainOutcome | None) -> Iterator[str]:
        for each in workloads:
            name = f"{each.kind} {each.name}"
            # A pod that belongs to its node is not wanted once the node is down.
            is_complete = each.kind in TIED_TO_NODES and not each.pending
            if each.added and (each.pending or each.after < each.desired):
                placed = f"{each.after:,} of {each.desired:,} placed"
                yield f"{name} is incomplete: {placed}, {each.pending:,} pending"
            elif each.after < each.before and not is_complete:
                yield f"{name} ends with {some(each.after, 'replica')}, and the baseline with {each.before:,}"
        for kind in unsupported_in(self._run.changes.add):
            yield f"kind {kind} is unsupported: berth makes no pods from it, so they are not counted"
        for blocker in drain.blockers if drain else ():
            yield f"the drain is blocked at {a_few(blocker.pods)}: {blocker.reason}"

    @cached_property
    def _bench(self) -> Bench:
        return Bench(self._cluster)
