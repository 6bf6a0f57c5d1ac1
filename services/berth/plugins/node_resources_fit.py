from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Literal

import msgspec
import numpy as np

from berth.engine.arrays import Mask, Numbers, Rows
from berth.engine.view import Nodes
from berth.model.resources import NATIVE, Amounts, is_extended
from berth.model.shape import SCORED
from berth.model.state import PodInfo
from berth.plugins.allocation import CPU_AND_MEMORY, ResourceWeight, counted
from berth.plugins.interface import Arguments, BuiltIn, Check
from berth.plugins.scores import MAX_SCORE


class ShapePoint(Arguments, frozen=True):
    utilization: Annotated[int, msgspec.Meta(ge=0, le=100)] = 0
    score: Annotated[int, msgspec.Meta(ge=0, le=10)] = 0


class Ratio(Arguments, frozen=True):
    shape: Annotated[tuple[ShapePoint, ...], msgspec.Meta(min_length=1)]

    def __post_init__(self) -> None:
        if any(left.utilization >= right.utilization for left, right in pairwise(self.shape)):
            raise ValueError("utilization values must be in increasing order")


class ScoringStrategy(Arguments, frozen=True):
    type: Literal["LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"] = "LeastAllocated"
    resources: tuple[ResourceWeight, ...] = CPU_AND_MEMORY
    requested_to_capacity_ratio: Ratio | None = None

    def __post_init__(self) -> None:
        if self.type == "RequestedToCapacityRatio" and self.requested_to_capacity_ratio is None:
            raise ValueError("this strategy needs `requestedToCapacityRatio`")


class NodeResourcesFit(BuiltIn):
    """A node must have room for what the pod requests. Scores follow how full it would then be."""

    class Args(Arguments, frozen=True):
        ignored_resources: tuple[str, ...] = ()
        ignored_resource_groups: tuple[str, ...] = ()
        scoring_strategy: ScoringStrategy = ScoringStrategy()

    args: Args
    lists_every_reason = True

    def checked_requests(self, pod: PodInfo) -> Amounts:
        if not (self.args.ignored_resources or self.args.ignored_resource_groups):
            return pod.shape.requests
        return {
            resource: amount for resource, amount in pod.shape.requests.items() if not self._ignores(resource)
        }

    def filter(self, pod: PodInfo, nodes: Nodes) -> Iterator[Check]:
        for resource, amount in self.checked_requests(pod).items():
            allocatable = nodes.allocatable(resource)
            fits = allocatable - nodes.requested(resource) >= amount
            if resource == "pods":
                yield Check(fits, "Too many pods", preemption_helps=True)
            else:
                yield Check(fits, f"Insufficient {resource}", preemption_helps=allocatable >= amount)

    def score(self, pod: PodInfo, nodes: Nodes, feasible: Mask) -> Numbers:
        strategy = self.args.scoring_strategy
        resources = counted(strategy.resources, pod.shape.scored_requests)

        def weighted_mean(rows: Rows) -> Numbers:
            total = np.zeros(len(nodes))[rows]
            weights = total.copy()
            for resource, amount, weight in resources:
                capacity = nodes.allocatable(resource)[rows]
                used = np.minimum(nodes.requested(SCORED.get(resource, resource))[rows] + amount, capacity)
                scores = self._score_resource(used, capacity)
                counts = capacity > 0
                if strategy.type == "RequestedToCapacityRatio":
                    counts &= scores > 0
                total += scores * counts * weight
                weights += counts * weight
            mean = total / np.maximum(weights, 1)
            return np.floor(mean + 0.5 if strategy.type == "RequestedToCapacityRatio" else mean)

        return nodes.tracked((self, resources), weighted_mean)

    def _score_resource(self, used: Numbers, capacity: Numbers) -> Numbers:
        strategy = self.args.scoring_strategy.type
        share = capacity - used if strategy == "LeastAllocated" else used
        percent = np.floor(share * MAX_SCORE / np.maximum(capacity, 1))
        return self._curve[percent.astype(np.intp)] if strategy == "RequestedToCapacityRatio" else percent

    @cached_property
    def _curve(self) -> Numbers:
        """The score at each whole percentage of use, truncated between points as Go divides."""
        ratio = self.args.scoring_strategy.requested_to_capacity_ratio
        assert ratio is not None
        curve = np.full(101, ratio.shape[0].score * 10.0)
        for left, right in pairwise(ratio.shape):
            span = right.utilization - left.utilization
            rise = np.trunc((right.score - left.score) * 10 * np.arange(span + 1) / span)
            curve[left.utilization : right.utilization + 1] = left.score * 10 + rise
            curve[right.utilization :] = right.score * 10
        return curve

    def _ignores(self, resource: str) -> bool:
        listed = (
            resource in self.args.ignored_resources
            or resource.split("/")[0] in self.args.ignored_resource_groups
        )
        return listed and resource not in NATIVE and is_extended(resource)
