"""One cycle's plan, and each strategy's turn at it. The cluster itself is only read."""

from collections import Counter
from collections.abc import Callable
from datetime import datetime
from functools import cache, cached_property

import numpy as np
from msgspec.structs import replace

from berth.descheduler.evictor import Evictor
from berth.descheduler.fleet import Fleet
from berth.descheduler.forecast import Forecast
from berth.engine.arrays import Mask, Numbers, tally
from berth.model.budgets import Budgets
from berth.model.cluster import Cluster
from berth.model.descheduler_policy import DeschedulerPolicy
from berth.model.records import Evicted
from berth.model.selectors import Selector
from berth.model.state import PodInfo


class Cycle:
    """Later strategies see the cluster as earlier ones left it."""

    def __init__(self, cluster: Cluster, policy: DeschedulerPolicy, nodes: Selector, now: datetime) -> None:
        self.cluster = cluster
        self.policy = policy
        self.now = now
        self.fleet = Fleet(cluster)
        self.scope = self.fleet.ready & self.fleet.labelled(nodes)
        self.budgets = Budgets(cluster)
        self.forecast = Forecast(cluster)
        self.evictions: list[Evicted] = []
        self.pods_by_node: dict[str, dict[str, PodInfo]] = {
            self.fleet[row].name: {} for row in np.flatnonzero(self.scope).tolist()
        }
        for key in sorted(cluster.pods):
            pod = cluster.pods[key]
            if pod.standing != "reserved" and pod.node in self.pods_by_node:
                self.pods_by_node[pod.node][key] = pod
        # By evicted pod, its replacement, if that is known to land in scope.
        self.replacements: dict[str, PodInfo | None] = {}
        self._by_node: Counter[str] = Counter()
        self._by_namespace: Counter[str] = Counter()

    def can_afford(self, pod: PodInfo) -> bool:
        policy = self.policy
        return (
            pod.key not in self.replacements
            and is_below(len(self.evictions), policy.max_no_of_pods_to_evict_total)
            and is_below(self._by_node[pod.node], policy.max_no_of_pods_to_evict_per_node)
            and is_below(
                self._by_namespace[pod.shape.namespace], policy.max_no_of_pods_to_evict_per_namespace
            )
            and self.budgets.blocking(pod) is None
        )

    def add(self, pod: PodInfo, reason: str, message: str, landing: str | None) -> None:
        self.evictions.append(
            Evicted(pod.key, pod.uid, pod.node, reason, message, advisory=self.policy.dry_run)
        )
        self.replacements[pod.key] = None
        self._by_node[pod.node] += 1
        self._by_namespace[pod.shape.namespace] += 1
        self.budgets.charge(pod)
        del self.pods_by_node[pod.node][pod.key]
        if landing in self.pods_by_node:
            self.pods_by_node[landing][pod.key] = self.replacements[pod.key] = replace(pod, node=landing)


def is_below(count: int, cap: int | None) -> bool:
    return cap is None or count < cap


class Turn:
    """What a strategy sees and can do. Nodes are known by their row in `fleet`.

    With `node_fit`, it sees the cluster that is to come: pods that are terminating have gone, and
    the replacements of those that this cycle evicts have landed.
    """

    def __init__(self, cycle: Cycle, evictor: Evictor, reason: str) -> None:
        self.fleet = cycle.fleet
        self.scope = cycle.scope
        self.node_fit = evictor.node_fit
        self.may_evict = evictor.permits
        # Where the last evicted pod's replacement lands. That is known only with `node_fit`.
        self.landing: int | None = None
        self.requested = cache(self._requested)
        self._cycle = cycle
        self._reason = reason
        self._landing_nodes = self.fleet.labelled(evictor.landing_nodes)

    def row_of(self, pod: PodInfo) -> int:
        return self.fleet.row_of[pod.node]

    def age_seconds(self, pod: PodInfo) -> int:
        created_at = pod.pod.metadata.creation_timestamp or pod.arrived_at
        return int((self._cycle.now - created_at).total_seconds())

    @cached_property
    def all_pods(self) -> list[PodInfo]:
        """Node by node, as the turn began."""
        pods = (pod for on_node in self._cycle.pods_by_node.values() for pod in on_node.values())
        return [pod for pod in pods if not (self.node_fit and pod.terminating)]

    @cached_property
    def pods(self) -> list[PodInfo]:
        """The same, without those that have finished."""
        return [pod for pod in self.all_pods if pod.holds_room]

    def as_planned(self, pod: PodInfo) -> PodInfo | None:
        """The pod, or its replacement if it has been evicted since the turn began."""
        return self._cycle.replacements.get(pod.key, pod)

    def evict(self, pod: PodInfo, message: str, mended_on: Callable[[], Mask] | None = None) -> bool:
        """Evicts the pod, if its protections, the caps and its budget allow.

        `mended_on` gives the nodes on which the violation would be over. It is left out if a new pod is
        the cure, wherever it runs.
        """
        cycle = self._cycle
        if not (cycle.can_afford(pod) and self.may_evict(pod)):
            return False
        landing = None
        if self.node_fit and pod.holds_room:
            wanted = self._landing_nodes & (mended_on() if mended_on else True)
            if mended_on:
                wanted[self.row_of(pod)] = False
            if (landing := cycle.forecast.move_within(pod, wanted)) is None:
                return False
        elif pod.holds_room:
            cycle.forecast.move_anywhere(pod)
        self.landing = None if landing is None else self.fleet.row_of[landing]
        cycle.add(pod, self._reason, message, landing)
        return True

    def _requested(self, resource: str) -> Numbers:
        amounts = np.array([pod.shape.requests.get(resource, 0) for pod in self.pods], np.float64)
        return tally(self.fleet.rows_under(self.pods), len(self.fleet), amounts)
