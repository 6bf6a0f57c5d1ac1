import operator
from collections.abc import Iterator
from functools import cached_property, partial, reduce
from itertools import pairwise
from typing import Annotated, Literal

import msgspec
import numpy as np

from berth.engine.arrays import Mask, Numbers, Rows
from berth.engine.view import Nodes
from berth.model.resources import NATIVE, Amounts, is_extended
from berth.model.shape import SCORED
from berth.model.state import PodInfo
from berth.plugins.allocation import CPU_AND_MEMORY, Counted, ResourceWeight, counted
from berth.plugins.interface import Arguments, BuiltIn, Check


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
        requests = tuple(self.checked_requests(pod).items())

        def has_room(rows: Rows) -> Mask:
            enough = [
                nodes.allocatable(each)[rows] - nodes.requested(each)[rows] >= float(amount)
                for each, amount in requests
            ]
            return reduce(operator.and_, enough)

        yield Check(nodes.tracked((self.name, requests), has_room), "Insufficient resources")

    def itemise(self, pod: PodInfo, nodes: Nodes) -> Iterator[Check]:
        for resource, amount in self.checked_requests(pod).items():
            allocatable = nodes.allocatable(resource)
            fits = allocatable - nodes.requested(resource) >= amount
            if resource == "pods":
                yield Check(fits, "Too many pods", preemption_helps=True)
            else:
                large_enough = allocatable >= amount
                yield Check(large_enough, f"Insufficient {resource}")
                yield Check(fits | ~large_enough, f"Insufficient {resource}", preemption_helps=True)

    def score(self, pod: PodInfo, nodes: Nodes, feasible: Mask) -> Numbers:
        resources = counted(self.args.scoring_strategy.resources, pod.shape.scored_requests)
        strategy = (
            self._along_curve
            if self.args.scoring_strategy.type == "RequestedToCapacityRatio"
            else self._in_proportion
        )
        return nodes.tracked((self, resources), partial(strategy, resources, nodes))

    def _in_proportion(self, resources: Counted, nodes: Nodes, rows: Rows) -> Numbers:
        """The weighted mean of the percentages that would be free, or in use."""
        least = self.args.scoring_strategy.type == "LeastAllocated"
        total, weights = None, []
        for resource, amount, weight in resources:
            percent = _percentage(nodes, resource, amount, rows, free=least)
            if weight != 1:
                percent *= weight
            if total is not None:
                percent += total
            total = percent
            weights.append((resource, weight))
        divisor = nodes.cached(tuple(weights), partial(_offered_weight, weights, nodes))[rows]
        mean: Numbers = np.floor((0.0 if total is None else total) / divisor)
        return mean

    def _along_curve(self, resources: Counted, nodes: Nodes, rows: Rows) -> Numbers:
        """A resource that scores zero is left out of this mean, which is rounded."""
        total = weights = np.zeros(len(nodes))[rows]
        for resource, amount, weight in resources:
            percent = _percentage(nodes, resource, amount, rows, free=False)
            scores = self._curve[percent.astype(np.intp)] * (nodes.allocatable(resource)[rows] > 0)
            total, weights = total + scores * weight, weights + (scores > 0) * weight
        mean: Numbers = np.floor(total / np.maximum(weights, 1) + 0.5)
        return mean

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


def _percentage(nodes: Nodes, resource: str, amount: float, rows: Rows, *, free: bool) -> Numbers:
    """Worked in place, since every pass over the nodes should stay in the processor's cache."""
    capacity = nodes.allocatable(resource)[rows]
    used = np.minimum(nodes.requested(SCORED.get(resource, resource))[rows] + amount, capacity)
    if free:
        used -= capacity
    used *= -100.0 if free else 100.0
    used /= nodes.divisor(resource)[rows]
    percent: Numbers = np.floor(used)
    return percent


def _offered_weight(weights: list[tuple[str, int]], nodes: Nodes) -> Numbers:
    """A resource that a node lacks is left out of its mean."""
    total = np.zeros(len(nodes))
    for resource, weight in weights:
        total += (nodes.allocatable(resource) > 0) * weight
    return np.maximum(total, 1)
