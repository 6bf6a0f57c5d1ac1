"""A pod's topology spread constraints, whether written or by default."""

from typing import NamedTuple

from msgspec.structs import replace

from berth.engine.groups import Matching
from berth.engine.placements import Placements
from berth.model.cluster import Cluster
from berth.model.node import HOSTNAME, ZONE
from berth.model.pod import TopologySpreadConstraint
from berth.model.selectors import Selector, as_selector, selector_for
from berth.model.shape import PodSelector, Shape
from berth.model.workloads import ReplicaSet, ReplicationController, StatefulSet

SYSTEM_DEFAULTS = (
    TopologySpreadConstraint(3, HOSTNAME, "ScheduleAnyway"),
    TopologySpreadConstraint(5, ZONE, "ScheduleAnyway"),
)
SPREAD_OWNERS = {"ReplicationController": "v1", "ReplicaSet": "apps/v1", "StatefulSet": "apps/v1"}


class Spread(NamedTuple):
    """`peers` leaves out terminating pods."""

    rule: TopologySpreadConstraint
    selector: Selector
    peers: Matching

    @property
    def key(self) -> str:
        return self.rule.topology_key

    @property
    def peers_and_terminating(self) -> Matching:
        return replace(self.peers, with_terminating=True)


def spread_of(rule: TopologySpreadConstraint, shape: Shape, selector: Selector | None = None) -> Spread:
    selector = as_selector(rule.label_selector) if selector is None else selector
    # kube-scheduler counts no pod at all for an empty selector.
    namespaces = (shape.namespace,) if selector.requirements else ()
    return Spread(rule, selector, Matching((PodSelector(selector, namespaces),), with_terminating=False))


def default_selector(shape: Shape, placements: Placements) -> Selector | None:
    """A pod's peers are those that its Services and its controller all select. None if it has neither."""
    selected_labels = placements.services.labels_selected(shape.namespace, shape.labels)
    if not (selected_labels or shape.controller):
        return None
    selector = _narrowed_by_owner(shape, selected_labels, placements.cluster)
    return selector if selector.requirements else None


def _narrowed_by_owner(shape: Shape, selected_labels: dict[str, str], cluster: Cluster) -> Selector:
    by_services = selector_for(selected_labels)
    owner = shape.controller
    if (
        owner is None
        or owner.kind not in SPREAD_OWNERS
        or owner.api_version not in ("", SPREAD_OWNERS[owner.kind])
    ):
        return by_services
    match cluster.find(owner.kind, f"{shape.namespace}/{owner.name}"):
        case ReplicationController(spec=spec):
            return selector_for(selected_labels | spec.selector)
        case ReplicaSet() | StatefulSet() as workload:
            return Selector(by_services.requirements + as_selector(workload.spec.selector).requirements)
        case _:
            return by_services
