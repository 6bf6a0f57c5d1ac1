"""What the two utilization strategies share: how much of each node is requested."""

from collections.abc import Callable
from functools import cache
from typing import Annotated

import msgspec
import numpy as np

from berth.descheduler.cycle import Turn
from berth.descheduler.pods import by_node, least_important_first
from berth.descheduler.strategy import Namespaces, Strategy
from berth.engine.arrays import Mask, Numbers
from berth.model.meta import Count
from berth.model.node import Toleration, tolerated
from berth.model.state import PodInfo

Percentage = Annotated[float, msgspec.Meta(ge=0, le=100)]
Thresholds = Annotated[dict[str, Percentage], msgspec.Meta(min_length=1)]


class UtilizationStrategy(Strategy, frozen=True, kw_only=True):
    point = "balance"

    thresholds: Thresholds
    number_of_nodes: Count = 0
    evictable_namespaces: Namespaces = Namespaces()

    def __post_init__(self) -> None:
        if self.evictable_namespaces.include:
            raise ValueError("`evictableNamespaces` takes only `exclude`")


class Utilization:
    """Arrays have a row for each resource and a column for each node."""

    def __init__(self, turn: Turn, strategy: UtilizationStrategy) -> None:
        self._turn = turn
        self._namespaces = strategy.evictable_namespaces
        self._pods_by_node = by_node(turn.pods)
        self.resources = list(dict.fromkeys([*strategy.thresholds, "cpu", "memory", "pods"]))
        self.requested = np.array([turn.requested(resource) for resource in self.resources])
        self.allocatable = np.array([turn.fleet.allocatable(resource) for resource in self.resources])
        shares = np.divide(
            self.requested, self.allocatable, np.zeros_like(self.requested), where=self.allocatable > 0
        )
        self._percentages = dict(zip(self.resources, shares * 100, strict=True))

    def mean(self, resource: str) -> float:
        """Over the nodes that have the resource."""
        having = self._turn.fleet.mask(resource in node.allocatable for node in self._turn.fleet)
        percentages = self._percentages[resource][having & self._turn.scope]
        return float(percentages.mean()) if percentages.size else 0

    def within(self, thresholds: dict[str, float]) -> Mask:
        """The nodes in scope that are above none of the thresholds."""
        within = self._turn.scope.copy()
        for resource, threshold in thresholds.items():
            within &= self._percentages[resource] <= threshold
        return within

    def ceilings(self, thresholds: dict[str, float]) -> Numbers:
        shares = [[thresholds[each] * 0.01 if each in thresholds else 1] for each in self.resources]
        ceilings: Numbers = np.floor(np.array(shares) * self.allocatable)
        return ceilings

    def in_order(self, nodes: Mask, *, fullest_first: bool) -> list[int]:
        """The descheduler adds up the amounts whatever their units, so memory all but decides."""
        totals = self.requested.sum(axis=0).tolist()
        return sorted(np.flatnonzero(nodes).tolist(), key=totals.__getitem__, reverse=fullest_first)

    def requests_of(self, pod: PodInfo) -> Numbers:
        return np.array([pod.shape.requests.get(resource, 0) for resource in self.resources], np.float64)

    def movable_pods(self, node: int) -> list[PodInfo]:
        pods = self._pods_by_node.get(self._turn.fleet[node].name, ())
        return least_important_first(pod for pod in pods if self._namespaces.admit(pod))


class Destinations:
    """The nodes that are meant to take the evicted pods, and the room that they have between them."""

    def __init__(self, turn: Turn, utilization: Utilization, nodes: Mask, ceilings: Numbers) -> None:
        self._turn = turn
        self._utilization = utilization
        self._room = (ceilings - utilization.requested)[:, nodes].sum(axis=1)
        self._taints = {turn.fleet[node].taints for node in np.flatnonzero(nodes).tolist()}
        self._welcome = cache(self._tolerates_some)

    @property
    def have_room(self) -> bool:
        return bool((self._room > 0).all())

    def take(self, pod: PodInfo, message: str, mended_on: Callable[[], Mask]) -> bool:
        turn, utilization = self._turn, self._utilization
        welcome = turn.node_fit or self._welcome(pod.shape.spec.tolerations)
        if not (welcome and turn.evict(pod, message, mended_on)):
            return False
        requests = utilization.requests_of(pod)
        self._room -= requests
        utilization.requested[:, turn.row_of(pod)] -= requests
        if turn.landing is not None:
            utilization.requested[:, turn.landing] += requests
        return True

    def _tolerates_some(self, tolerations: tuple[Toleration, ...]) -> bool:
        """The descheduler minds every effect here, and wants a toleration for each taint."""
        return any(
            len(taints) <= len(tolerations) and all(tolerated(taint, tolerations) for taint in taints)
            for taints in self._taints
        )
