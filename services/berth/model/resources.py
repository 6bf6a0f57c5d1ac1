"""How much of a node a pod takes."""

from collections.abc import Mapping

from berth.model.pod import Container, Pod, PodSpec
from berth.model.quantity import Quantity, amount_of

Amounts = dict[str, int]

# Scoring assumes these for a container that requests nothing, so that such pods do not pile up.
ASSUMED_REQUESTS = {"cpu": 100, "memory": 200 * 2**20}
NATIVE = ("pods", "cpu", "memory", "ephemeral-storage")


def amounts(written: Mapping[str, Quantity]) -> Amounts:
    return {resource: amount_of(resource, amount) for resource, amount in written.items()}


def is_extended(resource: str) -> bool:
    return "/" in resource and "kubernetes.io/" not in resource


def is_pod_level(resource: str) -> bool:
    return resource in ("cpu", "memory") or resource.startswith("hugepages-")


def container_requests(spec: PodSpec, assumed: Amounts, resized: Mapping[str, Amounts]) -> Amounts:
    """The peak over the pod's life: init containers run one by one, beside the sidecars before them."""

    def requested(container: Container) -> Amounts:
        return assumed | (resized.get(container.name) or amounts(container.resources.requests))

    running: Amounts = {}
    peak: Amounts = {}
    for container in spec.init_containers:
        alongside = _sum(running, requested(container))
        peak = _greater(peak, alongside)
        if container.is_sidecar:
            running = alongside
    for container in spec.containers:
        running = _sum(running, requested(container))
    return _greater(running, peak)


def pod_requests(spec: PodSpec, assumed: Amounts, resized: Mapping[str, Amounts]) -> Amounts:
    total = container_requests(spec, assumed, resized)
    for resource, amount in spec.resources.requests.items():
        if is_pod_level(resource):
            total[resource] = amount_of(resource, amount)
    return _sum(total, amounts(spec.overhead))


def resized_requests(pod: Pod) -> dict[str, Amounts]:
    """By container, what a pod holds while a resize is under way: the greater of old and new."""
    status = pod.status
    actual = {
        container.name: amounts(container.resources.requests)
        for container in (*status.init_container_statuses, *status.container_statuses)
        if container.resources is not None
    }
    pending = status.condition("PodResizePending")
    infeasible = pending is not None and pending.reason == "Infeasible"
    sidecars = [container for container in pod.spec.init_containers if container.is_sidecar]
    resized = {}
    for container in (*sidecars, *pod.spec.containers):
        wanted = amounts(container.resources.requests)
        if (held := actual.get(container.name, wanted)) != wanted:
            resized[container.name] = held if infeasible else _greater(held, wanted)
    return resized


def is_best_effort(spec: PodSpec) -> bool:
    written = [spec.resources, *(each.resources for each in (*spec.containers, *spec.init_containers))]
    return not any(
        amount.milli and resource in ("cpu", "memory")
        for resources in written
        for listed in (resources.requests, resources.limits)
        for resource, amount in listed.items()
    )


def _sum(first: Amounts, second: Amounts) -> Amounts:
    if not (first and second):
        return first | second
    return first | {resource: first.get(resource, 0) + amount for resource, amount in second.items()}


def _greater(first: Amounts, second: Amounts) -> Amounts:
    if not second:
        return first
    return first | {resource: max(first.get(resource, 0), amount) for resource, amount in second.items()}
