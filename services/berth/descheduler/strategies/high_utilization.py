"""Empties nodes that are little used, so that their pods are packed onto the others."""

from typing import Literal

from berth.descheduler.cycle import Turn
from berth.descheduler.utilization import Destinations, Utilization, UtilizationStrategy
from berth.model.state import PodInfo


class HighNodeUtilization(UtilizationStrategy, frozen=True):
    eviction_modes: tuple[Literal["OnlyThresholdingResources"], ...] = ()

    def run(self, turn: Turn) -> None:
        utilization = Utilization(turn, self)
        underused = utilization.within(self.thresholds)
        others = turn.scope & ~underused & ~turn.fleet.cordoned
        if underused.sum() <= self.number_of_nodes or not others.any():
            return
        destinations = Destinations(turn, utilization, others, utilization.allocatable)
        for node in utilization.in_order(underused, fullest_first=False):
            for pod in utilization.movable_pods(node):
                if not destinations.have_room:
                    return
                if not self.eviction_modes or self._requests_what_counts(pod):
                    destinations.take(pod, "its node is underutilized", lambda: others)

    def _requests_what_counts(self, pod: PodInfo) -> bool:
        containers = (*pod.shape.spec.containers, *pod.shape.spec.init_containers)
        return any(name in self.thresholds for each in containers for name in each.resources.requests)
