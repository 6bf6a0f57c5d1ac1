"""What the replicas of one workload share, worked out once."""

from typing import Literal, NamedTuple
from weakref import WeakValueDictionary

from msgspec.structs import replace

from berth.model.codec import Schema, encode
from berth.model.pod import DEFAULT_SCHEDULER, NO_RESOURCES, Pod, PodAffinity, PodAffinityTerm, PodSpec
from berth.model.resources import ASSUMED_REQUESTS, Amounts, pod_requests, resized_requests
from berth.model.selectors import (
    Labels,
    NodeSelector,
    NodeSelectorTerm,
    Selector,
    as_selector,
    selector_for,
)

ANY_ADDRESS = "0.0.0.0"
SCORED = {resource: f"scored {resource}" for resource in ASSUMED_REQUESTS}


class PodSelector(Schema, frozen=True, cache_hash=True):
    """Pods with these labels, in the namespaces that are listed or selected."""

    labels: Selector
    namespaces: tuple[str, ...]
    namespace_selector: Selector | None = None

    def matches(self, labels: Labels, namespace: str, namespace_labels: Labels) -> bool:
        return (
            namespace in self.namespaces
            or (self.namespace_selector is not None and self.namespace_selector.matches(namespace_labels))
        ) and self.labels.matches(labels)


class AffinityTerm(Schema, frozen=True, cache_hash=True):
    """A pod affinity or anti-affinity term. Only a preferred one has a weight, negative if it repels."""

    kind: Literal["affinity", "anti-affinity", "preference"]
    pods: PodSelector
    topology_key: str
    weight: int = 0


class HostPort(NamedTuple):
    protocol: str
    port: int
    address: str


class Shape:
    """Pods of one shape differ only in name, node and status. Shapes are compared by identity."""

    __slots__ = (
        "__weakref__",
        "affinity_terms",
        "controller",
        "footprint",
        "host_ports",
        "labels",
        "namespace",
        "priority",
        "requests",
        "required_nodes",
        "scheduler_name",
        "scored_requests",
        "spec",
    )

    def __init__(self, pod: Pod, spec: PodSpec, resized: dict[str, Amounts]) -> None:
        self.spec = spec
        self.namespace = pod.metadata.namespace
        self.labels = pod.metadata.labels
        self.controller = pod.metadata.controller
        self.priority = spec.priority or 0
        self.scheduler_name = spec.scheduler_name or DEFAULT_SCHEDULER
        # Only what is above zero, and one of the node's `pods`.
        self.requests = {"pods": 1} | {
            resource: amount for resource, amount in pod_requests(spec, {}, resized).items() if amount
        }
        scored = pod_requests(spec, ASSUMED_REQUESTS, resized)
        self.footprint = _footprint(spec, self.requests, scored)
        # In scoring how full a node would be, kube-scheduler 1.34 overlooks the new pod's pod-level requests.
        self.scored_requests = (
            pod_requests(replace(spec, resources=NO_RESOURCES), ASSUMED_REQUESTS, resized)
            if spec.resources.requests
            else scored
        )
        self.required_nodes = _required_nodes(spec)
        self.host_ports = _host_ports(spec)
        self.affinity_terms = (
            *_terms(spec.affinity.pod_affinity, self.namespace, repels=False),
            *_terms(spec.affinity.pod_anti_affinity, self.namespace, repels=True),
        )


_shapes: WeakValueDictionary[bytes, Shape] = WeakValueDictionary()


def shape_of(pod: Pod) -> Shape:
    metadata = pod.metadata
    spec = replace(pod.spec, node_name="") if pod.spec.node_name else pod.spec
    resized = resized_requests(pod) if pod.status.container_statuses else {}
    key = encode((spec, metadata.namespace, metadata.labels, metadata.owner_references, resized))
    shape = _shapes.get(key)
    if shape is None:
        shape = _shapes[key] = Shape(pod, spec, resized)
    return shape


def _footprint(spec: PodSpec, requests: Amounts, scored: Amounts) -> tuple[tuple[str, float], ...]:
    """What a placed pod adds to its node's totals, both real and as scoring sees them."""
    # Once a pod has requests of its own, its containers are not assumed to want more than they say.
    counted = scored | requests if spec.resources.requests else scored
    amounts = requests | {name: counted[resource] for resource, name in SCORED.items()}
    return tuple((resource, float(amount)) for resource, amount in amounts.items())


def _required_nodes(spec: PodSpec) -> NodeSelector | None:
    """`nodeSelector` and required node affinity, as one selector."""
    affinity = spec.affinity.node_affinity.required
    if not spec.node_selector:
        return affinity
    labels = selector_for(spec.node_selector).requirements
    if affinity is None:
        return NodeSelector((NodeSelectorTerm(labels),))
    return NodeSelector(
        tuple(
            NodeSelectorTerm(labels + term.match_expressions, term.match_fields)
            for term in affinity.node_selector_terms
            if term.match_expressions or term.match_fields
        )
    )


def _host_ports(spec: PodSpec) -> tuple[HostPort, ...]:
    sidecars = [container for container in spec.init_containers if container.is_sidecar]
    return tuple(
        HostPort(port.protocol or "TCP", port.host_port, port.host_ip or ANY_ADDRESS)
        for container in (*sidecars, *spec.containers)
        for port in container.ports
        if port.host_port
    )


def _terms(rules: PodAffinity, namespace: str, *, repels: bool) -> list[AffinityTerm]:
    terms = [
        AffinityTerm("anti-affinity" if repels else "affinity", _selected(term, namespace), term.topology_key)
        for term in rules.required
    ]
    for preferred in rules.preferred:
        term, weight = preferred.pod_affinity_term, -preferred.weight if repels else preferred.weight
        terms.append(AffinityTerm("preference", _selected(term, namespace), term.topology_key, weight))
    return terms


def _selected(term: PodAffinityTerm, own_namespace: str) -> PodSelector:
    labels = as_selector(term.label_selector)
    if term.namespace_selector is None:
        return PodSelector(labels, term.namespaces or (own_namespace,))
    return PodSelector(labels, term.namespaces, as_selector(term.namespace_selector))
