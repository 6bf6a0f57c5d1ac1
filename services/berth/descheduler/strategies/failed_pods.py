"""Evicts pods that have failed."""

from berth.descheduler.cycle import Turn
from berth.descheduler.pods import container_statuses, is_owned_by_any, waiting_reasons
from berth.descheduler.strategy import ScopedStrategy
from berth.model.meta import Count
from berth.model.state import PodInfo


class RemoveFailedPods(ScopedStrategy, frozen=True):
    min_pod_lifetime_seconds: Count = 3600
    exclude_owner_kinds: tuple[str, ...] = ()
    reasons: tuple[str, ...] = ()
    exit_codes: tuple[int, ...] = ()
    including_init_containers: bool = False

    def run(self, turn: Turn) -> None:
        for pod in self.in_scope([pod for pod in turn.all_pods if pod.pod.status.phase == "Failed"]):
            if (
                turn.age_seconds(pod) >= self.min_pod_lifetime_seconds
                and not is_owned_by_any(pod, self.exclude_owner_kinds)
                and self._failed_as_listed(pod)
            ):
                turn.evict(pod, "it has failed")

    def _failed_as_listed(self, pod: PodInfo) -> bool:
        containers = container_statuses(pod, including_init=self.including_init_containers)
        ends = [each.state.terminated for each in containers if each.state.terminated]
        reasons = [pod.pod.status.reason, *waiting_reasons(containers), *(end.reason for end in ends)]
        return (not self.reasons or any(reason in self.reasons for reason in reasons if reason)) and (
            not self.exit_codes or any((end.exit_code or 0) in self.exit_codes for end in ends)
        )
