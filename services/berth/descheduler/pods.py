"""What several strategies ask about pods."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from berth.descheduler.evictor import PREFER_NO_EVICTION
from berth.model.pod import ContainerStatus, PodSpec
from berth.model.resources import is_best_effort
from berth.model.selectors import SelectorIndex, as_selector
from berth.model.shape import PodSelector, Shape
from berth.model.state import PodInfo


def least_important_first(pods: Iterable[PodInfo]) -> list[PodInfo]:
    """By priority, then by quality of service. Among equals, those that ask to stay come last."""
    quality = cache(lambda shape: _quality_of_service(shape.spec))
    return sorted(
        pods,
        key=lambda pod: (
            pod.shape.priority,
            quality(pod.shape),
            PREFER_NO_EVICTION in pod.pod.metadata.annotations,
        ),
    )


def _quality_of_service(spec: PodSpec) -> int:
    """0 for BestEffort, 1 for Burstable and 2 for Guaranteed."""
    if is_best_effort(spec):
        return 0
    written = [container.resources for container in (*spec.containers, *spec.init_containers)]
    return 1 + all(
        (limit := resources.limits.get(name)) is not None
        and limit.milli > 0
        and limit == resources.requests.get(name)
        for resources in written
        for name in ("cpu", "memory")
    )


def by_node(pods: Iterable[PodInfo]) -> dict[str, list[PodInfo]]:
    grouped = defaultdict(list)
    for pod in pods:
        grouped[pod.node].append(pod)
    return grouped


def by_selector(
    pods: Iterable[PodInfo], selectors: Iterable[PodSelector]
) -> dict[PodSelector, list[PodInfo]]:
    """The pods that each selector matches, without trying every pod against every selector."""
    matched: dict[PodSelector, list[PodInfo]] = {selector: [] for selector in selectors}
    indexes: defaultdict[str, SelectorIndex[PodSelector]] = defaultdict(SelectorIndex)
    for selector in matched:
        for namespace in selector.namespaces:
            indexes[namespace].add(selector, selector.labels)

    @cache
    def lists_of(shape: Shape) -> list[list[PodInfo]]:
        candidates = indexes[shape.namespace].candidates(shape.labels)
        return [matched[selector] for selector in candidates if selector.labels.matches(shape.labels)]

    for pod in pods if matched else ():
        for matching in lists_of(pod.shape):
            matching.append(pod)
    return matched


def shunned_by(shape: Shape) -> list[tuple[PodSelector, str]]:
    """Its required anti-affinity, with topology keys. The descheduler reads no `namespaceSelector`."""
    return [
        (
            PodSelector(as_selector(term.label_selector), term.namespaces or (shape.namespace,)),
            term.topology_key,
        )
        for term in shape.spec.affinity.pod_anti_affinity.required
    ]


def selects(selector: PodSelector, pod: PodInfo) -> bool:
    return selector.matches(pod.shape.labels, pod.shape.namespace, {})


def container_statuses(pod: PodInfo, *, including_init: bool) -> tuple[ContainerStatus, ...]:
    status = pod.pod.status
    return status.container_statuses + (status.init_container_statuses if including_init else ())


def waiting_reasons(statuses: Iterable[ContainerStatus]) -> list[str]:
    return [each.state.waiting.reason for each in statuses if each.state.waiting]


def is_owned_by_any(pod: PodInfo, kinds: tuple[str, ...]) -> bool:
    return any(owner.kind in kinds for owner in pod.pod.metadata.owner_references)
