"""Objects that group pods or set terms for them."""

from berth.model.codec import Schema, Time
from berth.model.meta import Int32, Object
from berth.model.node import Toleration
from berth.model.pod import PreemptionPolicy
from berth.model.quantity import Quantity
from berth.model.selectors import LabelSelector
from berth.model.workloads import CountOrPercent

SYSTEM_PRIORITIES = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}


class Namespace(Object, frozen=True):
    namespaced = False


class ServiceSpec(Schema, frozen=True):
    selector: dict[str, str] = {}


class Service(Object, frozen=True):
    spec: ServiceSpec = ServiceSpec()


class PriorityClass(Object, frozen=True):
    group = "scheduling.k8s.io"
    namespaced = False

    value: Int32 = 0
    global_default: bool = False
    preemption_policy: PreemptionPolicy = "PreemptLowerPriority"


class Overhead(Schema, frozen=True):
    pod_fixed: dict[str, Quantity] = {}


class RuntimeScheduling(Schema, frozen=True):
    node_selector: dict[str, str] = {}
    tolerations: tuple[Toleration, ...] = ()


class RuntimeClass(Object, frozen=True):
    group = "node.k8s.io"
    namespaced = False

    overhead: Overhead = Overhead()
    scheduling: RuntimeScheduling = RuntimeScheduling()


class LimitRangeItem(Schema, frozen=True):
    type: str = ""
    default: dict[str, Quantity] = {}
    default_request: dict[str, Quantity] = {}
    min: dict[str, Quantity] = {}
    max: dict[str, Quantity] = {}


class LimitRangeSpec(Schema, frozen=True):
    limits: tuple[LimitRangeItem, ...] = ()


class LimitRange(Object, frozen=True):
    spec: LimitRangeSpec = LimitRangeSpec()


class BudgetSpec(Schema, frozen=True):
    selector: LabelSelector | None = None
    min_available: CountOrPercent | None = None
    max_unavailable: CountOrPercent | None = None
    unhealthy_pod_eviction_policy: str = ""


class BudgetStatus(Schema, frozen=True):
    disruptions_allowed: Int32 = 0
    current_healthy: Int32 = 0
    desired_healthy: Int32 = 0
    expected_pods: Int32 = 0
    disrupted_pods: dict[str, Time] = {}


class PodDisruptionBudget(Object, frozen=True):
    group = "policy"

    spec: BudgetSpec = BudgetSpec()
    status: BudgetStatus | None = None
