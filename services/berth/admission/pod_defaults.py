"""The defaults that follow from a pod's own fields."""

from functools import lru_cache

from msgspec.structs import replace

from berth.model.config import AdmissionSettings
from berth.model.node import MEMORY_PRESSURE, NOT_READY, UNREACHABLE, Taint, Toleration, tolerated
from berth.model.pod import Container, Pod, PodAffinity, PodAffinityTerm, PodSpec, Resources
from berth.model.quantity import quantity
from berth.model.resources import container_requests, is_best_effort, is_pod_level
from berth.model.selectors import Labels, LabelSelector, Requirement


def with_pod_defaults(pod: Pod, settings: AdmissionSettings) -> Pod:
    spec = replace(
        pod.spec,
        containers=tuple(_container(each, pod.spec) for each in pod.spec.containers),
        init_containers=tuple(_container(each, pod.spec) for each in pod.spec.init_containers),
    )
    if spec.resources.limits:
        spec = replace(spec, resources=_pod_level_resources(spec))
    spec = _with_label_keys(spec, pod.metadata.labels)
    tolerations = _tolerations(spec.tolerations, settings, is_best_effort(spec))
    return replace(pod, spec=replace(spec, tolerations=tolerations))


def _container(container: Container, spec: PodSpec) -> Container:
    resources = container.resources
    if not resources.limits.keys() <= resources.requests.keys():
        container = replace(
            container, resources=replace(resources, requests=resources.limits | resources.requests)
        )
    if spec.host_network:
        ports = tuple(
            replace(port, host_port=port.host_port or port.container_port) for port in container.ports
        )
        container = replace(container, ports=ports)
    return container


def _pod_level_resources(spec: PodSpec) -> Resources:
    """A pod with limits requests what its containers do, and where they are silent, its limits."""
    limits = {resource: limit for resource, limit in spec.resources.limits.items() if is_pod_level(resource)}
    summed = {
        resource: quantity(f"{amount}m" if resource == "cpu" else amount)
        for resource, amount in container_requests(spec, {}, {}).items()
        if resource in ("cpu", "memory")
    }
    return replace(spec.resources, requests=limits | summed | spec.resources.requests)


@lru_cache(maxsize=1024)
def _tolerations(
    own: tuple[Toleration, ...], settings: AdmissionSettings, best_effort: bool
) -> tuple[Toleration, ...]:
    added = []
    if settings.default_tolerations:
        for key, seconds in (
            (NOT_READY, settings.default_not_ready_toleration_seconds),
            (UNREACHABLE, settings.default_unreachable_toleration_seconds),
        ):
            if not any(each.key in ("", key) and each.effect in ("", "NoExecute") for each in own):
                added.append(Toleration(key, "Exists", effect="NoExecute", toleration_seconds=seconds))
    wanted = settings.memory_pressure_toleration and not best_effort
    if wanted and not tolerated(Taint(MEMORY_PRESSURE, "NoSchedule"), own):
        added.append(Toleration(MEMORY_PRESSURE, "Exists", effect="NoSchedule"))
    return (*own, *added)


def _with_label_keys(spec: PodSpec, labels: Labels) -> PodSpec:
    if any(each.match_label_keys for each in spec.topology_spread_constraints):
        constraints = tuple(
            replace(each, label_selector=_merged(each.label_selector, labels, each.match_label_keys, ()))
            for each in spec.topology_spread_constraints
        )
        spec = replace(spec, topology_spread_constraints=constraints)
    rules = spec.affinity
    attracting, repelling = (_rules(each, labels) for each in (rules.pod_affinity, rules.pod_anti_affinity))
    if attracting is rules.pod_affinity and repelling is rules.pod_anti_affinity:
        return spec
    return replace(spec, affinity=replace(rules, pod_affinity=attracting, pod_anti_affinity=repelling))


def _rules(rules: PodAffinity, labels: Labels) -> PodAffinity:
    terms = [*rules.required, *(each.pod_affinity_term for each in rules.preferred)]
    if not any(term.match_label_keys or term.mismatch_label_keys for term in terms):
        return rules
    return PodAffinity(
        tuple(_term(term, labels) for term in rules.required),
        tuple(
            replace(each, pod_affinity_term=_term(each.pod_affinity_term, labels)) for each in rules.preferred
        ),
    )


def _term(term: PodAffinityTerm, labels: Labels) -> PodAffinityTerm:
    selector = _merged(term.label_selector, labels, term.match_label_keys, term.mismatch_label_keys)
    return replace(term, label_selector=selector)


def _merged(
    selector: LabelSelector | None, labels: Labels, same: tuple[str, ...], different: tuple[str, ...]
) -> LabelSelector | None:
    """A key that the selector already has was merged when the pod was created, with its value then."""
    if selector is None:
        return None
    merged = {(each.key, each.operator) for each in selector.match_expressions if len(each.values) == 1}
    wanted = [
        *(Requirement(key, "In", (labels[key],)) for key in same if key in labels),
        *(Requirement(key, "NotIn", (labels[key],)) for key in different if key in labels),
    ]
    added = tuple(each for each in wanted if (each.key, each.operator) not in merged)
    return replace(selector, match_expressions=selector.match_expressions + added)
