"""The strategies. To add one, write its file and list its class here."""

from berth.descheduler.strategies.anti_affinity import RemovePodsViolatingInterPodAntiAffinity
from berth.descheduler.strategies.duplicates import RemoveDuplicates
from berth.descheduler.strategies.failed_pods import RemoveFailedPods
from berth.descheduler.strategies.high_utilization import HighNodeUtilization
from berth.descheduler.strategies.life_time import PodLifeTime
from berth.descheduler.strategies.low_utilization import LowNodeUtilization
from berth.descheduler.strategies.node_affinity import RemovePodsViolatingNodeAffinity
from berth.descheduler.strategies.node_taints import RemovePodsViolatingNodeTaints
from berth.descheduler.strategies.restarts import RemovePodsHavingTooManyRestarts
from berth.descheduler.strategies.topology_spread import RemovePodsViolatingTopologySpreadConstraint
from berth.descheduler.strategy import Strategy

STRATEGIES: tuple[type[Strategy], ...] = (
    HighNodeUtilization,
    LowNodeUtilization,
    PodLifeTime,
    RemoveDuplicates,
    RemoveFailedPods,
    RemovePodsHavingTooManyRestarts,
    RemovePodsViolatingInterPodAntiAffinity,
    RemovePodsViolatingNodeAffinity,
    RemovePodsViolatingNodeTaints,
    RemovePodsViolatingTopologySpreadConstraint,
)
