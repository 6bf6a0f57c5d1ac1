"""Which pods a profile may evict at all."""

import re
from collections import Counter
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Literal, get_args

import msgspec
from msgspec import field

from berth.descheduler.node_selector import parse_selector
from berth.descheduler.strategy import Arguments, Plugin
from berth.model.cluster import Cluster
from berth.model.meta import Count, OwnerReference
from berth.model.pod import MIRROR_POD
from berth.model.policy import SYSTEM_PRIORITIES, PriorityClass
from berth.model.selectors import LabelSelector, as_selector
from berth.model.state import PodInfo
from berth.model.storage import PersistentVolumeClaim

if TYPE_CHECKING:
    from berth.descheduler.cycle import Cycle

EVICT = "descheduler.alpha.kubernetes.io/evict"
PREFER_NO_EVICTION = "descheduler.alpha.kubernetes.io/prefer-no-eviction"
CONFIG_SOURCE = "kubernetes.io/config.source"
CRITICAL_PRIORITY = SYSTEM_PRIORITIES["system-cluster-critical"]

DefaultProtection = Literal["PodsWithLocalStorage", "DaemonSetPods", "SystemCriticalPods", "FailedBarePods"]
ExtraProtection = Literal["PodsWithPVC", "PodsWithoutPDB", "PodsWithResourceClaims"]

_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_SPAN = re.compile(r"(\d{1,9}(?:\.\d*)?|\.\d+)(ns|us|µs|ms|s|m|h)")


class StorageClassName(Arguments, frozen=True):
    name: str


class ClaimProtection(Arguments, frozen=True):
    protected_storage_classes: tuple[StorageClassName, ...] = ()


class ProtectionConfig(Arguments, frozen=True):
    claims: ClaimProtection = field(default=ClaimProtection(), name="PodsWithPVC")


class PodProtections(Arguments, frozen=True):
    default_disabled: tuple[DefaultProtection, ...] = ()
    extra_enabled: tuple[ExtraProtection, ...] = ()
    config: ProtectionConfig = ProtectionConfig()


class PriorityThreshold(Arguments, frozen=True):
    value: Annotated[int, msgspec.Meta(le=CRITICAL_PRIORITY)] | None = None
    name: str = ""

    def __post_init__(self) -> None:
        if self.value is not None and self.name:
            raise ValueError("only one of `value` and `name` can be set")

    def resolve(self, cluster: Cluster) -> float:
        """While the named class is unknown, every pod is protected."""
        if not self.name:
            return CRITICAL_PRIORITY if self.value is None else self.value
        named = cluster.all(PriorityClass).get(self.name)
        return min(named.value if named else SYSTEM_PRIORITIES.get(self.name, -(2**31)), CRITICAL_PRIORITY)


class DefaultEvictor(Plugin, frozen=True):
    pod_protections: PodProtections = PodProtections()
    evict_local_storage_pods: bool = False
    evict_daemon_set_pods: bool = False
    evict_system_critical_pods: bool = False
    evict_failed_bare_pods: bool = False
    ignore_pvc_pods: bool = False
    ignore_pods_without_pdb: bool = field(default=False, name="ignorePodsWithoutPDB")
    priority_threshold: PriorityThreshold = PriorityThreshold()
    label_selector: LabelSelector | None = None
    namespace_label_selector: LabelSelector | None = None
    min_replicas: Count = 0
    min_pod_age: str | None = None
    no_eviction_policy: Literal["", "Preferred", "Mandatory"] = ""
    node_fit: bool = False
    node_selector: str = ""

    def __post_init__(self) -> None:
        parse_selector(self.node_selector)
        self.min_age()

    def min_age(self) -> timedelta | None:
        written = self.min_pod_age
        if written is None:
            return None
        if written != "0" and (not written or len(written) > 30 or _SPAN.sub("", written)):
            raise ValueError(f"`minPodAge` is {written!r}, which is not a duration such as 90s or 1h30m")
        return timedelta(seconds=sum(float(count) * _SECONDS[unit] for count, unit in _SPAN.findall(written)))

    def protections(self) -> set[str]:
        written = self.pod_protections
        if written.default_disabled or written.extra_enabled:
            return {*get_args(DefaultProtection), *written.extra_enabled}.difference(written.default_disabled)
        return set(get_args(DefaultProtection)) ^ self._flipped_by_flags()

    def notices(self) -> list[str]:
        notices = []
        if self._flipped_by_flags() and (
            self.pod_protections.default_disabled or self.pod_protections.extra_enabled
        ):
            notices.append("`podProtections` replaces the older `evict…` and `ignore…` flags")
        if self.priority_threshold != PriorityThreshold() and "SystemCriticalPods" not in self.protections():
            notices.append("`priorityThreshold` has no effect while critical pods may be evicted")
        return notices

    def _flipped_by_flags(self) -> set[str]:
        flags = {
            "PodsWithLocalStorage": self.evict_local_storage_pods,
            "DaemonSetPods": self.evict_daemon_set_pods,
            "SystemCriticalPods": self.evict_system_critical_pods,
            "FailedBarePods": self.evict_failed_bare_pods,
            "PodsWithPVC": self.ignore_pvc_pods,
            "PodsWithoutPDB": self.ignore_pods_without_pdb,
        }
        return {protection for protection, is_set in flags.items() if is_set}


class Evictor:
    """A `DefaultEvictor`, applied to the cluster as one cycle sees it."""

    def __init__(self, settings: DefaultEvictor, cycle: "Cycle") -> None:
        self.node_fit = settings.node_fit
        self.landing_nodes = parse_selector(settings.node_selector)
        self._settings = settings
        self._cycle = cycle
        self._protections = settings.protections()
        self._threshold = settings.priority_threshold.resolve(cycle.cluster)
        self._labels = as_selector(settings.label_selector or LabelSelector())
        self._namespace_labels = as_selector(settings.namespace_label_selector or LabelSelector())
        self._min_age = settings.min_age()
        counted = cycle.cluster.pods.values() if settings.min_replicas > 1 else ()
        self._replicas = Counter(
            _identity(pod, owner) for pod in counted for owner in pod.pod.metadata.owner_references
        )

    def permits(self, pod: PodInfo) -> bool:
        annotations = pod.pod.metadata.annotations
        if pod.terminating:
            return False
        if not self._namespace_labels.matches(self._cycle.cluster.namespace_labels(pod.shape.namespace)):
            return False
        if EVICT in annotations:
            return True
        return self._labels.matches(pod.shape.labels) and not (
            (PREFER_NO_EVICTION in annotations and self._settings.no_eviction_policy == "Mandatory")
            or MIRROR_POD in annotations
            or annotations.get(CONFIG_SOURCE, "api") != "api"
            or (not pod.pod.metadata.owner_references and pod.pod.status.phase != "Failed")
            or any(self._protects(protection, pod) for protection in self._protections)
            or self._has_too_few_replicas(pod)
            or self._is_too_young(pod)
        )

    def _protects(self, protection: str, pod: PodInfo) -> bool:
        spec, owners = pod.shape.spec, pod.pod.metadata.owner_references
        match protection:
            case "SystemCriticalPods":
                return pod.shape.priority >= self._threshold
            case "FailedBarePods":
                return not owners
            case "DaemonSetPods":
                return any(owner.kind == "DaemonSet" for owner in owners)
            case "PodsWithLocalStorage":
                return any(volume.empty_dir or volume.host_path for volume in spec.volumes)
            case "PodsWithPVC":
                claims = (volume.persistent_volume_claim for volume in spec.volumes)
                return any(
                    self._guards(f"{pod.shape.namespace}/{each.claim_name}") for each in claims if each
                )
            case "PodsWithoutPDB":
                return not self._cycle.budgets.covering(pod)
            case _:
                return bool(spec.resource_claims)

    def _guards(self, claim_key: str) -> bool:
        """A claim whose class is unknown may be of a protected one."""
        classes = self._settings.pod_protections.config.claims.protected_storage_classes
        claim = self._cycle.cluster.all(PersistentVolumeClaim).get(claim_key)
        return (
            not (classes and claim and claim.class_name) or StorageClassName(name=claim.class_name) in classes
        )

    def _has_too_few_replicas(self, pod: PodInfo) -> bool:
        owners = pod.pod.metadata.owner_references
        least = self._settings.min_replicas
        return least > 1 and len(owners) == 1 and self._replicas[_identity(pod, owners[0])] < least

    def _is_too_young(self, pod: PodInfo) -> bool:
        # In replay, no kubelet may have reported on a pod that berth bound.
        started_at = pod.pod.status.start_time or (pod.placed_at if pod.bound_seq else None)
        return self._min_age is not None and (
            started_at is None or self._cycle.now - started_at < self._min_age
        )


def _identity(pod: PodInfo, owner: OwnerReference) -> tuple[str, ...]:
    """A manifest may name its owner without a uid."""
    return pod.shape.namespace, owner.kind, owner.name, owner.uid
