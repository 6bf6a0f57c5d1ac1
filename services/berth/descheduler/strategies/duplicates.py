"""Evicts an owner's pods from nodes that hold more than their share of them."""

from collections import defaultdict
from functools import partial

import numpy as np

from berth.descheduler.cycle import Turn
from berth.descheduler.pods import by_node, is_owned_by_any
from berth.descheduler.strategy import Namespaces, Strategy
from berth.model.state import PodInfo


class RemoveDuplicates(Strategy, frozen=True):
    point = "balance"

    namespaces: Namespaces = Namespaces()
    exclude_owner_kinds: tuple[str, ...] = ()

    def run(self, turn: Turn) -> None:
        replicas: defaultdict[object, list[PodInfo]] = defaultdict(list)
        for pod in turn.pods:
            owners = sorted((owner.kind, owner.name) for owner in pod.pod.metadata.owner_references)
            excluded = is_owned_by_any(pod, self.exclude_owner_kinds)
            if owners and not excluded and self.namespaces.admit(pod) and turn.may_evict(pod):
                images = sorted(container.image for container in pod.shape.spec.containers)
                replicas[pod.shape.namespace, tuple(owners), tuple(images)].append(pod)
        for pods in replicas.values():
            _even_out(turn, pods)


def _even_out(turn: Turn, replicas: list[PodInfo]) -> None:
    crowds = [pods for pods in by_node(replicas).values() if len(pods) > 1]
    if not crowds or (node_count := _count_eligible_nodes(turn, crowds)) < 2:
        return
    share = -(-len(replicas) // node_count)
    counts = np.bincount(turn.fleet.rows_under(replicas), minlength=len(turn.fleet))
    for pods in crowds:
        message = f"its node has {len(pods)} of its owner's pods, and a fair share is {share}"
        for pod in pods[share:]:
            if turn.evict(pod, message, partial(np.less, counts, share)) and turn.landing is not None:
                counts[turn.landing] += 1


def _count_eligible_nodes(turn: Turn, crowds: list[list[PodInfo]]) -> int:
    """A pod that is tied to one node adds none."""
    eligible = np.zeros(len(turn.fleet), np.bool_)
    for shape in {pod.shape for pods in crowds for pod in pods[1:]}:
        nodes = turn.scope & turn.fleet.eligible(shape)
        if nodes.sum() > 1:
            eligible |= nodes
    return int(eligible.sum())
