"""Evicts pods from nodes that are overused, while others are underused."""

from functools import partial
from typing import Any

import numpy as np

from berth.descheduler.cycle import Turn, is_below
from berth.descheduler.strategy import Arguments
from berth.descheduler.utilization import Destinations, Thresholds, Utilization, UtilizationStrategy
from berth.engine.arrays import Mask, Numbers
from berth.model.meta import Count
from berth.model.state import PodInfo


class EvictionLimits(Arguments, frozen=True):
    node: Count | None = None


class LowNodeUtilization(UtilizationStrategy, frozen=True):
    target_thresholds: Thresholds
    use_deviation_thresholds: bool = False
    eviction_limits: EvictionLimits = EvictionLimits()
    metrics_utilization: dict[str, Any] = {}

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.thresholds.keys() != self.target_thresholds.keys():
            raise ValueError("`thresholds` and `targetThresholds` must name the same resources")
        for resource, threshold in self.thresholds.items():
            if threshold > self.target_thresholds[resource] and not self.use_deviation_thresholds:
                raise ValueError(f"the threshold for {resource} is above its target")

    def notices(self) -> list[str]:
        notice = (
            "LowNodeUtilization does not run, since it has `metricsUtilization` and berth reads no metrics"
        )
        return [notice] if self._wants_metrics else []

    def run(self, turn: Turn) -> None:
        if self._wants_metrics:
            return
        utilization = Utilization(turn, self)
        low, target = self._bounds(utilization)
        underused = utilization.within(low) & ~turn.fleet.cordoned
        overused = turn.scope & ~underused & ~utilization.within(target)
        if underused.sum() <= self.number_of_nodes:
            return
        ceilings = utilization.ceilings(target)
        destinations = Destinations(turn, utilization, underused, ceilings)
        for node in utilization.in_order(overused, fullest_first=True):
            evicted = 0
            for pod in utilization.movable_pods(node):
                over = utilization.requested[:, node] > ceilings[:, node]
                if not (
                    over.any() and destinations.have_room and is_below(evicted, self.eviction_limits.node)
                ):
                    break
                mended_on = partial(_nodes_that_relieve, turn, utilization, ceilings, pod, over)
                message = f"its node is above its target for {utilization.resources[over.argmax()]}"
                evicted += destinations.take(pod, message, mended_on)

    @property
    def _wants_metrics(self) -> bool:
        return any(self.metrics_utilization.values())

    def _bounds(self, utilization: Utilization) -> tuple[dict[str, float], dict[str, float]]:
        if not self.use_deviation_thresholds:
            return self.thresholds, self.target_thresholds
        means = {resource: utilization.mean(resource) for resource in self.thresholds}
        return (
            {name: min(max(mean - self.thresholds[name], 0), 100) for name, mean in means.items()},
            {name: min(mean + self.target_thresholds[name], 100) for name, mean in means.items()},
        )


def _nodes_that_relieve(
    turn: Turn, utilization: Utilization, ceilings: Numbers, pod: PodInfo, over: Mask
) -> Mask:
    """Those that stay within their targets with the pod, if moving it helps its own node at all."""
    requests = utilization.requests_of(pod)
    within: Mask = np.all(utilization.requested + requests[:, np.newaxis] <= ceilings, axis=0)
    return within & turn.scope & bool(requests[over].any())
