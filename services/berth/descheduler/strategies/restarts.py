"""Evicts pods whose containers keep restarting."""

from typing import Literal

from berth.descheduler.cycle import Turn
from berth.descheduler.pods import container_statuses, waiting_reasons
from berth.descheduler.strategy import ScopedStrategy
from berth.model.meta import Positive


class RemovePodsHavingTooManyRestarts(ScopedStrategy, frozen=True):
    pod_restart_threshold: Positive
    including_init_containers: bool = False
    states: tuple[Literal["Running", "CrashLoopBackOff"], ...] = ()

    def run(self, turn: Turn) -> None:
        for pod in self.in_scope(turn.all_pods):
            containers = container_statuses(pod, including_init=self.including_init_containers)
            restarts = sum(container.restart_count for container in containers)
            if restarts < self.pod_restart_threshold:
                continue
            states = (pod.pod.status.phase, *waiting_reasons(containers))
            if not self.states or any(state in self.states for state in states):
                turn.evict(pod, f"its containers have restarted {restarts} times")
