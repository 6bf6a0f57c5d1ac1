"""Asks the real scheduling plugins where an evicted pod's replacement would land."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from berth.engine.arrays import Indexes, Mask
from berth.model.cluster import Cluster
from berth.model.shape import Shape
from berth.model.state import PodInfo
from berth.plugins.interface import PluginError
from berth.plugins.scores import break_tie
from berth.plugins.trial import Trial


class Landing(NamedTuple):
    """The nodes that tie for the best score, as rows in name order, and the likeliest of them."""

    rows: Indexes
    node: str | None


_NOWHERE = Landing(np.zeros(0, np.intp), None)


class Forecast:
    """Most replacements are scheduled while the evicted pods still hold their room, but some only once
    they have gone. So it keeps two clusters, `_during` and `_after`, and a move must work in both.
    """

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._unforeseen: list[PodInfo] = []
        # Until the next move, the replicas of a shape would all land alike while the old pod lingers.
        self._early_landings: dict[Shape, Indexes] = {}

    def move_within(self, pod: PodInfo, wanted: Mask) -> str | None:
        """Plans the move if the replacement lands on a wanted node, however ties are broken."""
        for evicted in self._unforeseen:
            self._move(evicted, None)
        self._unforeseen.clear()
        if not wanted.any() or not wanted[self._early_landings.get(pod.shape, _NOWHERE.rows)].all():
            return None
        return self._move(pod, wanted)

    def move_anywhere(self, pod: PodInfo) -> None:
        """Notes an eviction made without `nodeFit`. It costs nothing unless a later one has it."""
        self._unforeseen.append(pod)

    def _move(self, pod: PodInfo, wanted: Mask | None) -> str | None:
        # No pod's name has a space, so the key is free.
        replacement = replace(pod, key=f"{pod.key} again", standing="queued", node="")
        self._during.place(replace(pod, evicted_at=self._cluster.time), pod.node)
        self._after.remove(pod)
        early = _NOWHERE if _waits_for_the_old_pod(pod) else _landing_in(self._during, replacement)
        self._early_landings[pod.shape] = early.rows
        late = _landing_in(self._after, replacement)

        if wanted is not None and not (late.node and wanted[early.rows].all() and wanted[late.rows].all()):
            self._during.place(pod, pod.node)
            self._after.place(pod, pod.node)
            return None
        self._early_landings.clear()
        if node := early.node or late.node:
            self._during.place(replacement, node)
            self._after.place(replacement, node)
        return node

    @cached_property
    def _during(self) -> Trial:
        return Trial(self._cluster)

    @cached_property
    def _after(self) -> Trial:
        trial = Trial(self._cluster)
        for pod in self._cluster.pods.values():
            if pod.terminating:
                trial.remove(pod)
        return trial


def _landing_in(trial: Trial, pod: PodInfo) -> Landing:
    try:
        attempt = trial.cycle(pod)
        nodes, best = attempt.nodes, attempt.best()
    except PluginError:
        return _NOWHERE
    if not best.any():
        return _NOWHERE
    in_name_order = best[nodes.placements.nodes.name_order()]
    return Landing(np.flatnonzero(in_name_order), nodes[break_tie(pod, nodes, best)].name)


def _waits_for_the_old_pod(pod: PodInfo) -> bool:
    controller = pod.shape.controller
    return controller is not None and controller.kind in ("StatefulSet", "DaemonSet")
