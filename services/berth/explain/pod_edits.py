"""Edits to a pod's spec that might let it in.

Each has a size from 0 to 1. A lower request's is the share that it gives up, and the rest are ranked
against that by how much of the author's intent they give up.
"""

from collections.abc import Iterator
from typing import TypeVar

import numpy as np
from msgspec.structs import replace

from berth.explain.obstacles import Obstacle, Survey
from berth.explain.wording import domain_text, is_bytes, selector_text, taint_text, written
from berth.model.node import Toleration, may_schedule_onto
from berth.model.pod import Container, PodSpec, Resources, WeightedPodAffinityTerm
from berth.model.quantity import quantity
from berth.model.resources import amounts
from berth.model.selectors import as_selector
from berth.wording import a_few

T = TypeVar("T")
Edit = tuple[float, str, PodSpec]

MAX_EXTRA_SKEW = 5
MAX_TAINTS_TRIED = 5


def pod_edits(survey: Survey) -> Iterator[Edit]:
    spec = survey.pod.pod.spec
    if spec.scheduling_gates:
        gates = a_few([gate.name for gate in spec.scheduling_gates])
        yield 0, f"remove its scheduling gates ({gates})", replace(spec, scheduling_gates=())
    lone = [obstacle for obstacle in survey.obstacles if survey.alone(obstacle).any()]
    for obstacle in lone:
        if obstacle.resource:
            yield from _lower_request(survey, obstacle)
    for obstacle in [each for each in lone if each.plugin == "TaintToleration" and each.sets_apart][
        :MAX_TAINTS_TRIED
    ]:
        yield _tolerate(survey, obstacle)
    plugins = {obstacle.plugin for obstacle in survey.obstacles}
    if "PodTopologySpread" in plugins:
        yield from _looser_spread(spec)
    if "InterPodAffinity" in plugins:
        yield from _softer_affinity(spec)
    if "NodeAffinity" in plugins:
        yield from _wider_selection(spec)
    if "NodePorts" in plugins and not spec.host_network:
        containers = tuple(replace(each, ports=()) for each in spec.containers)
        yield 0.65, "give up its host ports", replace(spec, containers=containers)


def _lower_request(survey: Survey, obstacle: Obstacle) -> Iterator[Edit]:
    resource, spec = obstacle.resource, survey.pod.pod.spec
    overhead = amounts(spec.overhead).get(resource, 0)
    wanted = survey.pod.shape.requests[resource] - overhead
    room = int(survey.free(resource)[survey.alone(obstacle)].max()) - overhead
    room -= room % 2**20 if is_bytes(resource) else 0
    if room <= 0:
        return
    lowered = written(resource, room)

    def without(container: Container) -> Container:
        kept = {name: amount for name, amount in container.resources.requests.items() if name != resource}
        return replace(container, resources=Resources(kept))

    # Only the pod's total matters, so one container may as well request all of it.
    whole = Container(resources=Resources({resource: quantity(lowered)}))
    edited = replace(
        spec,
        containers=(whole, *map(without, spec.containers)),
        init_containers=tuple(map(without, spec.init_containers)),
        resources=without(Container(resources=spec.resources)).resources,
    )
    total = "total " if len(spec.containers) + len(spec.init_containers) > 1 else ""
    change = f"lower its {total}{resource} request from {written(resource, wanted)} to {lowered}"
    yield 1 - room / wanted, change, edited


def _tolerate(survey: Survey, obstacle: Obstacle) -> Edit:
    spec, rows = survey.pod.pod.spec, np.flatnonzero(survey.alone(obstacle)).tolist()
    node = min((survey.nodes[row] for row in rows), key=lambda each: each.name)
    taints = [each for each in node.taints if not may_schedule_onto((each,), spec.tolerations)]
    added = tuple(Toleration(each.key, "Equal", each.value, each.effect) for each in taints)
    change = f"tolerate the taint {a_few([taint_text(each) for each in taints])}"
    return 0.75, change, replace(spec, tolerations=spec.tolerations + added)


def _looser_spread(spec: PodSpec) -> Iterator[Edit]:
    rules = spec.topology_spread_constraints
    for index, rule in enumerate(rules):
        if rule.when_unsatisfiable != "DoNotSchedule":
            continue
        over = f"its {domain_text(rule.topology_key)} spread"
        for skew in range(rule.max_skew + 1, rule.max_skew + 1 + MAX_EXTRA_SKEW):
            looser = (*_without(rules, index), replace(rule, max_skew=skew))
            change = f"raise maxSkew from {rule.max_skew} to {skew} in {over}"
            yield 0.3, change, replace(spec, topology_spread_constraints=looser)
        soft = (*_without(rules, index), replace(rule, when_unsatisfiable="ScheduleAnyway"))
        yield 0.5, f"make {over} ScheduleAnyway", replace(spec, topology_spread_constraints=soft)


def _softer_affinity(spec: PodSpec) -> Iterator[Edit]:
    for field, kind in (("pod_anti_affinity", "anti-affinity"), ("pod_affinity", "affinity")):
        rules = getattr(spec.affinity, field)
        for index, term in enumerate(rules.required):
            preferred = (*rules.preferred, WeightedPodAffinityTerm(100, term))
            softer = replace(rules, required=_without(rules.required, index), preferred=preferred)
            whom = selector_text(as_selector(term.label_selector).requirements)
            change = f"make its {kind} to {whom} per {domain_text(term.topology_key)} preferred, not required"
            yield 0.55, change, replace(spec, affinity=replace(spec.affinity, **{field: softer}))


def _wider_selection(spec: PodSpec) -> Iterator[Edit]:
    for key, value in spec.node_selector.items():
        kept = {other: each for other, each in spec.node_selector.items() if other != key}
        yield 0.6, f"drop {key}={value} from its nodeSelector", replace(spec, node_selector=kept)
    affinity = spec.affinity.node_affinity
    terms = affinity.required.node_selector_terms if affinity.required else ()
    # A DaemonSet's pod is of no use on another node.
    if terms and not any(term.match_fields for term in terms):
        anywhere = replace(spec.affinity, node_affinity=replace(affinity, required=None))
        yield 0.6, "drop its required node affinity", replace(spec, affinity=anywhere)


def _without(items: tuple[T, ...], index: int) -> tuple[T, ...]:
    return items[:index] + items[index + 1 :]
