"""Nodes, their taints and their Leases."""

from collections.abc import Iterable
from typing import Annotated, Literal

import msgspec

from berth.model.codec import Schema, Time
from berth.model.meta import Int64, Object
from berth.model.quantity import Quantity, amount_of
from berth.model.selectors import Labels

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
REGION = "topology.kubernetes.io/region"
LEGACY_ZONE = "failure-domain.beta.kubernetes.io/zone"
LEGACY_REGION = "failure-domain.beta.kubernetes.io/region"

NOT_READY = "node.kubernetes.io/not-ready"
UNREACHABLE = "node.kubernetes.io/unreachable"
UNSCHEDULABLE = "node.kubernetes.io/unschedulable"
MEMORY_PRESSURE = "node.kubernetes.io/memory-pressure"
DISK_PRESSURE = "node.kubernetes.io/disk-pressure"
PID_PRESSURE = "node.kubernetes.io/pid-pressure"
NETWORK_UNAVAILABLE = "node.kubernetes.io/network-unavailable"
OUT_OF_SERVICE = "node.kubernetes.io/out-of-service"

TAINT_KEY_BY_CONDITION = {
    ("Ready", "False"): NOT_READY,
    ("Ready", "Unknown"): UNREACHABLE,
    ("MemoryPressure", "True"): MEMORY_PRESSURE,
    ("DiskPressure", "True"): DISK_PRESSURE,
    ("PIDPressure", "True"): PID_PRESSURE,
    ("NetworkUnavailable", "True"): NETWORK_UNAVAILABLE,
}

# The engine holds amounts as doubles, which are exact up to here (8 PiB).
MAX_ALLOCATABLE = 2**53

Effect = Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]


class Taint(Schema, frozen=True):
    key: str
    effect: Effect
    value: str = ""

    @property
    def identity(self) -> str:
        """A node has at most one taint of each key and effect."""
        return f"{self.key}:{self.effect}"


class Toleration(Schema, frozen=True):
    key: str = ""
    operator: Literal["", "Equal", "Exists", "Gt", "Lt"] = ""
    value: str = ""
    effect: Literal["", "NoSchedule", "PreferNoSchedule", "NoExecute"] = ""
    toleration_seconds: Int64 | None = None

    def __post_init__(self) -> None:
        if not self.key and self.operator != "Exists":
            raise ValueError("a toleration with no `key` needs operator Exists")

    def tolerates(self, taint: Taint) -> bool:
        return (
            self.key in ("", taint.key)
            and self.effect in ("", taint.effect)
            and (self.operator == "Exists" or self.value == taint.value)
        )


def tolerated(taint: Taint, tolerations: Iterable[Toleration]) -> bool:
    return any(toleration.tolerates(taint) for toleration in tolerations)


def may_schedule_onto(taints: Iterable[Taint], tolerations: tuple[Toleration, ...]) -> bool:
    return all(taint.effect == "PreferNoSchedule" or tolerated(taint, tolerations) for taint in taints)


def zone_of(labels: Labels) -> str | None:
    return labels.get(ZONE, labels.get(LEGACY_ZONE))


class NodeSpec(Schema, frozen=True):
    taints: tuple[Taint, ...] = ()
    unschedulable: bool = False


class NodeCondition(Schema, frozen=True):
    type: str
    status: Literal["True", "False", "Unknown"]
    last_heartbeat_time: Time | None = None


class ContainerImage(Schema, frozen=True):
    names: tuple[str, ...] = ()
    size_bytes: Annotated[int, msgspec.Meta(ge=0, le=MAX_ALLOCATABLE)] = 0


class NodeStatus(Schema, frozen=True):
    capacity: dict[str, Quantity] = {}
    allocatable: dict[str, Quantity] = {}
    conditions: tuple[NodeCondition, ...] = ()
    images: tuple[ContainerImage, ...] = ()

    def __post_init__(self) -> None:
        for resource, written in (self.allocatable or self.capacity).items():
            if amount_of(resource, written) > MAX_ALLOCATABLE:
                raise ValueError(f"{written.text} of {resource} is past the limit of 2^53 units on a node")

    def condition(self, name: str) -> NodeCondition | None:
        return next((condition for condition in self.conditions if condition.type == name), None)


class Node(Object, frozen=True):
    namespaced = False

    spec: NodeSpec = NodeSpec()
    status: NodeStatus = msgspec.field(default_factory=NodeStatus)


class LeaseSpec(Schema, frozen=True):
    renew_time: Time | None = None


class Lease(Object, frozen=True):
    group = "coordination.k8s.io"

    spec: LeaseSpec = LeaseSpec()
