"""Pods, as far as scheduling and descheduling read them."""

from typing import Annotated, Literal

import msgspec
from msgspec import field

from berth.model.codec import Schema, Time
from berth.model.meta import Count, Int32, Name, Object, ObjectMeta, Positive
from berth.model.node import Toleration
from berth.model.quantity import Quantity
from berth.model.selectors import LabelSelector, NodeSelector, NodeSelectorTerm
from berth.model.storage import Volume

DEFAULT_SCHEDULER = "default-scheduler"
MIRROR_POD = "kubernetes.io/config.mirror"

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"

Weight = Annotated[int, msgspec.Meta(ge=1, le=100)]
Port = Annotated[int, msgspec.Meta(ge=0, le=65535)]
TopologyKey = Annotated[str, msgspec.Meta(min_length=1)]
PreemptionPolicy = Literal["PreemptLowerPriority", "Never"]


class Resources(Schema, frozen=True):
    requests: dict[str, Quantity] = {}
    limits: dict[str, Quantity] = {}


NO_RESOURCES = Resources()


class ContainerPort(Schema, frozen=True):
    container_port: Port = 0
    host_port: Port = 0
    host_ip: str = field(default="", name="hostIP")
    protocol: Literal["", "TCP", "UDP", "SCTP"] = ""


class Container(Schema, frozen=True):
    name: str = ""
    image: str = ""
    resources: Resources = NO_RESOURCES
    ports: tuple[ContainerPort, ...] = ()
    restart_policy: str = ""

    @property
    def is_sidecar(self) -> bool:
        return self.restart_policy == "Always"


class PreferredSchedulingTerm(Schema, frozen=True):
    weight: Weight
    preference: NodeSelectorTerm


class NodeAffinity(Schema, frozen=True):
    required: NodeSelector | None = field(default=None, name=_REQUIRED)
    preferred: tuple[PreferredSchedulingTerm, ...] = field(default=(), name=_PREFERRED)


class PodAffinityTerm(Schema, frozen=True):
    topology_key: TopologyKey
    label_selector: LabelSelector | None = None
    namespaces: tuple[str, ...] = ()
    namespace_selector: LabelSelector | None = None
    match_label_keys: tuple[str, ...] = ()
    mismatch_label_keys: tuple[str, ...] = ()


class WeightedPodAffinityTerm(Schema, frozen=True):
    weight: Weight
    pod_affinity_term: PodAffinityTerm


class PodAffinity(Schema, frozen=True):
    required: tuple[PodAffinityTerm, ...] = field(default=(), name=_REQUIRED)
    preferred: tuple[WeightedPodAffinityTerm, ...] = field(default=(), name=_PREFERRED)


class Affinity(Schema, frozen=True):
    node_affinity: NodeAffinity = NodeAffinity()
    pod_affinity: PodAffinity = PodAffinity()
    pod_anti_affinity: PodAffinity = PodAffinity()


class TopologySpreadConstraint(Schema, frozen=True):
    max_skew: Positive
    topology_key: TopologyKey
    when_unsatisfiable: Literal["DoNotSchedule", "ScheduleAnyway"]
    label_selector: LabelSelector | None = None
    min_domains: Positive = 1
    node_affinity_policy: Literal["Honor", "Ignore"] = "Honor"
    node_taints_policy: Literal["Honor", "Ignore"] = "Ignore"
    match_label_keys: tuple[str, ...] = ()


class Named(Schema, frozen=True):
    name: str = ""


class PodSpec(Schema, frozen=True):
    containers: Annotated[tuple[Container, ...], msgspec.Meta(min_length=1)]
    init_containers: tuple[Container, ...] = ()
    resources: Resources = NO_RESOURCES
    overhead: dict[str, Quantity] = {}
    runtime_class_name: str = ""
    node_name: Name = ""
    node_selector: dict[str, str] = {}
    affinity: Affinity = Affinity()
    tolerations: tuple[Toleration, ...] = ()
    topology_spread_constraints: tuple[TopologySpreadConstraint, ...] = ()
    scheduler_name: str = ""
    scheduling_gates: tuple[Named, ...] = ()
    priority_class_name: str = ""
    priority: Int32 | None = None
    preemption_policy: PreemptionPolicy | None = None
    host_network: bool = False
    volumes: tuple[Volume, ...] = ()
    termination_grace_period_seconds: Int32 = 30
    resource_claims: tuple[Named, ...] = ()
    workload_ref: Named | None = None
    scheduling_group: dict[str, str] = {}


class PodCondition(Schema, frozen=True):
    type: str
    status: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: Time | None = None


class StateDetail(Schema, frozen=True):
    reason: str = ""
    exit_code: Int32 | None = None


class ContainerState(Schema, frozen=True):
    waiting: StateDetail | None = None
    running: StateDetail | None = None
    terminated: StateDetail | None = None


class ContainerStatus(Schema, frozen=True):
    name: str = ""
    state: ContainerState = ContainerState()
    restart_count: Count = 0
    resources: Resources | None = None


class PodStatus(Schema, frozen=True):
    phase: str = ""
    reason: str = ""
    start_time: Time | None = None
    nominated_node_name: str = ""
    conditions: tuple[PodCondition, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()
    ephemeral_container_statuses: tuple[ContainerStatus, ...] = ()

    def condition(self, name: str) -> PodCondition | None:
        return next((condition for condition in self.conditions if condition.type == name), None)


class Pod(Object, frozen=True):
    spec: PodSpec
    status: PodStatus = PodStatus()


class PodTemplate(Schema, frozen=True):
    spec: PodSpec
    metadata: ObjectMeta = ObjectMeta()
