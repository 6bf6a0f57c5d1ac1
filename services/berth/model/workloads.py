"""The controllers that own pods."""

from typing import Annotated, Literal

import msgspec

from berth.model.codec import Schema
from berth.model.meta import Count, Object
from berth.model.pod import PodTemplate
from berth.model.selectors import LabelSelector
from berth.model.storage import ClaimTemplate

# Kubernetes itself supports 150,000 pods in a cluster.
MAX_REPLICAS = 500_000

Replicas = Annotated[int, msgspec.Meta(ge=0, le=MAX_REPLICAS)]
CountOrPercent = Count | Annotated[str, msgspec.Meta(pattern=r"^[0-9]{1,6}%\Z")]


def scaled(written: int | str, total: int, *, round_up: bool) -> int:
    """A count, or a percentage of `total`."""
    if isinstance(written, int):
        return written
    return (int(written.removesuffix("%")) * total + (99 if round_up else 0)) // 100


class RollingUpdate(Schema, frozen=True):
    max_surge: CountOrPercent | None = None
    max_unavailable: CountOrPercent | None = None
    partition: Count = 0


class UpdateStrategy(Schema, frozen=True):
    type: Literal["RollingUpdate", "Recreate", "OnDelete"] = "RollingUpdate"
    rolling_update: RollingUpdate = RollingUpdate()


class DeploymentSpec(Schema, frozen=True):
    selector: LabelSelector
    template: PodTemplate
    replicas: Replicas | None = None
    strategy: UpdateStrategy = UpdateStrategy()
    paused: bool = False


class Deployment(Object, frozen=True):
    group = "apps"

    spec: DeploymentSpec


class ReplicaSetSpec(Schema, frozen=True):
    selector: LabelSelector
    template: PodTemplate | None = None
    replicas: Replicas | None = None


class ReplicaSet(Object, frozen=True):
    group = "apps"

    spec: ReplicaSetSpec


class ReplicationControllerSpec(Schema, frozen=True):
    selector: dict[str, str] = {}
    template: PodTemplate | None = None
    replicas: Replicas | None = None


class ReplicationController(Object, frozen=True):
    spec: ReplicationControllerSpec


class Ordinals(Schema, frozen=True):
    start: Count = 0


class StatefulSetSpec(Schema, frozen=True):
    selector: LabelSelector
    template: PodTemplate
    replicas: Replicas | None = None
    ordinals: Ordinals = Ordinals()
    pod_management_policy: Literal["OrderedReady", "Parallel"] = "OrderedReady"
    update_strategy: UpdateStrategy = UpdateStrategy()
    volume_claim_templates: tuple[ClaimTemplate, ...] = ()


class StatefulSet(Object, frozen=True):
    group = "apps"

    spec: StatefulSetSpec


class DaemonSetSpec(Schema, frozen=True):
    selector: LabelSelector
    template: PodTemplate
    update_strategy: UpdateStrategy = UpdateStrategy()


class DaemonSet(Object, frozen=True):
    group = "apps"

    spec: DaemonSetSpec


class JobSpec(Schema, frozen=True):
    template: PodTemplate
    parallelism: Replicas = 1
    completions: Count | None = None
    suspend: bool = False


class Job(Object, frozen=True):
    group = "batch"

    spec: JobSpec


Workload = Deployment | ReplicaSet | ReplicationController | StatefulSet | DaemonSet | Job
