"""Why a pod fits nowhere, led by the real blocker."""

import numpy as np

from berth.engine.claims import claim_keys
from berth.explain.answers import Fit, NearMiss, NodeGroup
from berth.explain.bench import Bench
from berth.explain.fixes import checked_fixes
from berth.explain.gaps import unchecked_rules
from berth.explain.lacks import Lacks
from berth.explain.obstacles import Survey
from berth.model.state import PodInfo
from berth.model.storage import PersistentVolumeClaim
from berth.plugins.cycle import Cycle
from berth.wording import a_few, some

MAX_NEAR_MISSES = 5
MAX_BLOCKERS = 3


def fit_of(bench: Bench, pod: PodInfo) -> Fit:
    cycle = bench.cycle(pod)
    survey, size = Survey(cycle), len(cycle.nodes)
    blocker, lacks = blocker_in(bench, survey), Lacks(survey)
    if feasible := int(np.count_nonzero(cycle.feasible)):
        gated = bool(pod.shape.spec.scheduling_gates)
        return Fit(blocker, size, feasible, fixes=checked_fixes(bench, survey, lacks)[:1] if gated else ())
    if cycle.rejection or not size:
        return Fit(blocker, size, message=cycle.message)
    nearest = survey.nearest_first[:MAX_NEAR_MISSES]
    return Fit(
        blocker,
        size,
        message=cycle.message,
        candidates=len(survey.nearest_first),
        obstacles=tuple(survey.among_candidates()),
        near_misses=tuple(NearMiss(cycle.nodes[row].name, lacks.of(row)) for row in nearest),
        set_apart=tuple(survey.set_apart()),
        preemption=_preemption(cycle),
        # Last, since it moves the placements under the survey.
        fixes=checked_fixes(bench, survey, lacks),
    )


def blocker_in(bench: Bench, survey: Survey) -> str:
    cycle, size = survey.cycle, len(survey.nodes)
    if not size:
        return "berth cannot tell why, since the input has no nodes"
    if cycle.rejection:
        return _rejection(bench, cycle.pod, cycle.rejection[1].reason)
    if feasible := int(np.count_nonzero(cycle.feasible)):
        checked = " by the rules that could be checked" if unchecked_rules(bench.cluster, cycle.pod) else ""
        return f"it fits on {feasible:,} of {some(size, 'node')}{checked}"
    if candidates := int(np.count_nonzero(survey.candidates)):
        groups = survey.cover(survey.obstacles, survey.candidates)
        return _accounted_for(groups, candidates, "node" if candidates == size else "candidate node")
    return _accounted_for(survey.set_apart(), size, "node")


def _accounted_for(groups: list[NodeGroup], total: int, noun: str) -> str:
    first, *others = groups
    if not others:
        where = f"the only {noun}" if total == 1 else f"all {some(total, noun)}"
        return f"it is blocked by {first.reason} on {where}"
    parts = [f"by {first.reason} on {first.count:,} of {some(total, noun)}"]
    parts += [f"by {group.reason} on {group.count:,}" for group in groups[1:MAX_BLOCKERS]]
    if rest := sum(group.count for group in groups[MAX_BLOCKERS:]):
        parts.append(f"otherwise on {rest:,}")
    return f"it is blocked {', '.join(parts[:-1])}, and {parts[-1]}"


def _rejection(bench: Bench, pod: PodInfo, reason: str) -> str:
    if "unbound immediate" not in reason:
        return reason
    claims = bench.cluster.all(PersistentVolumeClaim)
    unbound = [
        f"{key} ({f'class {claims[key].class_name}' if claims[key].class_name else 'no class'})"
        for key in claim_keys(pod)
        if key in claims and not claims[key].is_bound
    ]
    return f"{reason}: {a_few(unbound)}"


def _preemption(cycle: Cycle) -> str:
    found = cycle.post_filter()
    if found.victims:
        return f"It can preempt {a_few([victim.key for victim in found.victims])} on {found.node}."
    if found.node or not cycle.profile.post_filter:
        return ""
    if cycle.pod.shape.spec.preemption_policy == "Never":
        return "It preempts nothing, since its preemptionPolicy is Never."
    return f"Preemption does not help: evicting pods below priority {cycle.pod.shape.priority} frees no node."
