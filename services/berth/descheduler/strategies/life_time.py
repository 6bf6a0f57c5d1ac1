"""Evicts pods that are too old, the oldest first."""

from typing import Literal

from berth.descheduler.cycle import Turn
from berth.descheduler.pods import container_statuses, waiting_reasons
from berth.descheduler.strategy import ScopedStrategy
from berth.model.meta import Count
from berth.model.state import PodInfo

Phase = Literal["Pending", "Running", "Succeeded", "Failed", "Unknown"]
PodReason = Literal["NodeAffinity", "NodeLost", "Shutdown", "UnexpectedAdmissionError"]
WaitingReason = Literal[
    "ContainerCreating",
    "CrashLoopBackOff",
    "CreateContainerConfigError",
    "CreateContainerError",
    "ErrImagePull",
    "ImagePullBackOff",
    "InvalidImageName",
    "PodInitializing",
]


class PodLifeTime(ScopedStrategy, frozen=True):
    max_pod_life_time_seconds: Count
    states: tuple[Phase | PodReason | WaitingReason, ...] = ()
    including_init_containers: bool = False
    including_ephemeral_containers: bool = False

    def run(self, turn: Turn) -> None:
        limit = self.max_pod_life_time_seconds
        old = [pod for pod in self.in_scope(turn.all_pods) if turn.age_seconds(pod) > limit]
        for pod in sorted(old, key=turn.age_seconds, reverse=True):
            if not self.states or any(state in self.states for state in self._states_of(pod)):
                turn.evict(pod, f"it is {turn.age_seconds(pod)} s old, and the limit is {limit} s")

    def _states_of(self, pod: PodInfo) -> list[str]:
        status = pod.pod.status
        containers = container_statuses(pod, including_init=self.including_init_containers)
        if self.including_ephemeral_containers:
            containers += status.ephemeral_container_statuses
        return [status.phase, status.reason, *waiting_reasons(containers)]
