"""Evicts pods from nodes that they no longer require, or that they like less than others."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Annotated, Literal

import msgspec
import numpy as np

from berth.descheduler.cycle import Turn
from berth.descheduler.rough_fit import RoughFit
from berth.descheduler.strategy import ScopedStrategy
from berth.engine.arrays import Mask, Numbers
from berth.model.pod import PreferredSchedulingTerm
from berth.model.state import PodInfo

AffinityType = Literal[
    "requiredDuringSchedulingIgnoredDuringExecution", "preferredDuringSchedulingIgnoredDuringExecution"
]
Violation = tuple[PodInfo, str, Callable[[], Mask]]


class RemovePodsViolatingNodeAffinity(ScopedStrategy, frozen=True):
    node_affinity_type: Annotated[tuple[AffinityType, ...], msgspec.Meta(min_length=1)]

    def run(self, turn: Turn) -> None:
        pods, rough_fit = self.in_scope(turn.pods), RoughFit(turn)

        def has_a_place(pod: PodInfo) -> bool:
            return turn.may_evict(pod) and (turn.node_fit or bool(rough_fit.nodes_for(pod).any()))

        for kind in self.node_affinity_type:
            misplaced = _off_required_nodes if kind.startswith("required") else _off_preferred_nodes
            for pod, message, mended_on in misplaced(turn, pods):
                if has_a_place(pod):
                    turn.evict(pod, message, mended_on)


def _off_required_nodes(turn: Turn, pods: list[PodInfo]) -> Iterator[Violation]:
    """A `nodeSelector` counts too, but only on a pod that has required affinity."""
    for pod in pods:
        required = pod.shape.required_nodes
        if required and pod.shape.spec.affinity.node_affinity.required:
            node = turn.fleet[turn.row_of(pod)]
            if not required.matches(node.name, node.labels):
                yield (
                    pod,
                    "its node does not match its required affinity",
                    partial(turn.fleet.matching, required),
                )


def _off_preferred_nodes(turn: Turn, pods: list[PodInfo]) -> Iterator[Violation]:
    weights_for = lru_cache(maxsize=1024)(partial(_weights, turn))
    for pod in pods:
        if preferred := pod.shape.spec.affinity.node_affinity.preferred:
            weights, best = weights_for(preferred)
            own = weights[turn.row_of(pod)]
            if best > own:
                message = f"it prefers a node of weight {best:.0f} to its own, of weight {own:.0f}"
                yield pod, message, partial(np.greater, weights, own)


def _weights(turn: Turn, preferred: tuple[PreferredSchedulingTerm, ...]) -> tuple[Numbers, float]:
    """Each node's weight, and the best in scope."""
    weights = np.zeros(len(turn.fleet))
    for term in preferred:
        weights += term.weight * turn.fleet.meeting(term.preference)
    return weights, weights[turn.scope].max()
