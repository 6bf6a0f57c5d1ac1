"""Evicts pods from the fullest topology domains, so that their replacements fill the emptiest."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from berth.descheduler.cycle import Turn
from berth.descheduler.pods import by_selector
from berth.descheduler.rough_fit import RoughFit
from berth.descheduler.strategy import ScopedStrategy
from berth.engine.arrays import Mask, tally
from berth.model.node import Toleration
from berth.model.pod import NodeAffinity
from berth.model.selectors import NodeSelector, as_selector
from berth.model.shape import PodSelector, Shape
from berth.model.state import PodInfo


class Constraint(NamedTuple):
    """`nodes` and `tolerations` are None if the constraint ignores them."""

    pods: PodSelector
    topology_key: str
    max_skew: int
    nodes: NodeSelector | None
    tolerations: tuple[Toleration, ...] | None

    @property
    def message(self) -> str:
        return f"its {self.topology_key} has too many such pods for a skew of {self.max_skew}"


class Spread:
    """Where the pods of one constraint are. A domain's last pod is the first to go.

    The order is the descheduler's, which takes the highest priority first here.
    """

    def __init__(self, turn: Turn, constraint: Constraint, pods: list[PodInfo]) -> None:
        fleet = turn.fleet
        self.constraint = constraint
        self.domain_of = fleet.domains(constraint.topology_key)
        self.eligible = turn.scope & (self.domain_of >= 0) & fleet.matching(constraint.nodes)
        if constraint.tolerations is not None:
            self.eligible &= fleet.tolerated(constraint.tolerations)

        self.pods: defaultdict[int, list[PodInfo]] = defaultdict(list)
        for pod in sorted(pods, key=lambda pod: (not _chooses_nodes(pod.shape), pod.shape.priority)):
            if (domain := int(self.domain_of[turn.row_of(pod)])) >= 0:
                self.pods[domain].append(pod)
        self.counts = np.zeros(len(fleet), np.intp)
        self.counts[list(self.pods)] = [len(each) for each in self.pods.values()]
        self.open_domains = tally(self.domain_of[self.eligible], len(fleet)) > 0

    def nodes_with_fewer_than(self, count: float) -> Mask:
        return self.eligible & (self.counts[self.domain_of] < count)


class RemovePodsViolatingTopologySpreadConstraint(ScopedStrategy, frozen=True):
    point = "balance"

    constraints: tuple[Literal["DoNotSchedule", "ScheduleAnyway"], ...] = ()
    topology_balance_node_fit: bool = True

    def run(self, turn: Turn) -> None:
        evictable = [pod for pod in self.in_scope(turn.pods) if turn.may_evict(pod)]
        shapes = dict.fromkeys(pod.shape for pod in evictable)
        constraints = dict.fromkeys(each for shape in shapes for each in self._constraints_of(shape))
        # The descheduler counts only the pods that it may evict, but the scheduler counts them all.
        selected = by_selector(turn.pods if turn.node_fit else evictable, (each.pods for each in constraints))
        if turn.node_fit:
            keys = {pod.key for pod in evictable}
            for constraint in constraints:
                pods = [now for pod in selected[constraint.pods] if (now := turn.as_planned(pod))]
                _even_out(turn, Spread(turn, constraint, pods), keys)
            return

        rough_fit = RoughFit(turn) if self.topology_balance_node_fit else None
        for constraint in constraints:
            for pod, targets in _surplus(Spread(turn, constraint, selected[constraint.pods])):
                if rough_fit is None or (rough_fit.nodes_for(pod) & targets).any():
                    turn.evict(pod, constraint.message)

    def _constraints_of(self, shape: Shape) -> Iterator[Constraint]:
        for written in shape.spec.topology_spread_constraints:
            if written.when_unsatisfiable in (self.constraints or ("DoNotSchedule",)):
                yield Constraint(
                    PodSelector(as_selector(written.label_selector), (shape.namespace,)),
                    written.topology_key,
                    written.max_skew,
                    shape.required_nodes if written.node_affinity_policy == "Honor" else None,
                    shape.spec.tolerations if written.node_taints_policy == "Honor" else None,
                )


def _chooses_nodes(shape: Shape) -> bool:
    return bool(shape.spec.node_selector) or shape.spec.affinity.node_affinity != NodeAffinity()


def _surplus(spread: Spread) -> Iterator[tuple[PodInfo, Mask]]:
    """The pods that the descheduler would move, each with the nodes that it hopes they move to."""
    max_skew, total = spread.constraint.max_skew, int(spread.counts.sum())
    if not total:
        return
    empty_count = int((spread.open_domains & (spread.counts == 0)).sum())
    mean = total / (len(spread.pods) + empty_count)
    targets = spread.nodes_with_fewer_than(mean)
    # Empty domains are all alike, and no more of them can matter than there are pods.
    domains: list[list[PodInfo]] = [[] for _ in range(min(empty_count, total))]
    domains += sorted(spread.pods.values(), key=len)

    low, high = 0, len(domains) - 1
    while low < high:
        if len(domains[high]) <= mean:
            high -= 1
        emptier, fuller = domains[low], domains[high]
        excess = len(fuller) - len(emptier) - max_skew
        moving = math.ceil(min(len(fuller) - mean, mean - len(emptier), excess / 2))
        if moving <= 0:
            low += 1
        for _ in range(moving):
            emptier.append(fuller.pop())
            yield emptier[-1], targets


def _even_out(turn: Turn, spread: Spread, evictable: set[str]) -> None:
    """One pod at a time from the fullest domain, and only to a domain that is then no fuller."""
    counts, constraint = spread.counts, spread.constraint
    giving = counts > 0
    while giving.any() and spread.open_domains.any():
        fullest = int((counts * giving).argmax())
        if counts[fullest] - counts[spread.open_domains].min() <= constraint.max_skew:
            return
        pod = spread.pods[fullest].pop()
        giving[fullest] = bool(spread.pods[fullest])
        mended_on = partial(spread.nodes_with_fewer_than, counts[fullest] - 1)
        if pod.key in evictable and turn.evict(pod, constraint.message, mended_on):
            counts[fullest] -= 1
            counts[spread.domain_of[turn.landing]] += 1
