"""Asks the real scheduling plugins where an evicted pod's replacement would land."""

from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from berth.descheduler.fleet import Fleet, Indexes, Mask
from berth.model.cluster import Cluster
from berth.model.shape import Shape
from berth.model.state import PodInfo

if TYPE_CHECKING:
    from berth.plugins.trial import Trial


class Forecast:
    """Most replacements are scheduled while the evicted pods still hold their room, but some only once
    they have gone. So it keeps two clusters, `_during` and `_after`, and a move must work in both.
    """

    def __init__(self, cluster: Cluster, fleet: Fleet) -> None:
        self._cluster = cluster
        self._fleet = fleet
        self._unforeseen: list[PodInfo] = []
        # Until the next move, the replicas of a shape would all land alike while the old pod lingers.
        self._early_landings: dict[Shape, Indexes] = {}

    def move_within(self, pod: PodInfo, wanted: Mask) -> str | None:
        """Plans the move if the replacement lands on a wanted node however ties are broken."""
        while self._unforeseen:
            self._move(self._unforeseen.pop(0), None)
        known = self._early_landings.get(pod.shape)
        if not wanted.any() or (known is not None and not wanted[known].all()):
            return None
        return self._move(pod, wanted)

    def move_anywhere(self, pod: PodInfo) -> None:
        """Notes an eviction made without `nodeFit`. It costs nothing unless a later one has it."""
        self._unforeseen.append(pod)

    def _move(self, pod: PodInfo, wanted: Mask | None) -> str | None:
        during, after = self._during, self._after
        leaving, replacement = replace(pod, evicted_at=self._cluster.time), _replacement_of(pod)
        during.remove(pod)
        during.place(leaving, pod.node)
        after.remove(pod)

        early = [] if _waits_for_its_name(pod) else during.best_nodes(replacement)
        if wanted is not None and not self._lands_within(wanted, replacement, early):
            during.remove(leaving)
            during.place(pod, pod.node)
            after.place(pod, pod.node)
            return None
        self._early_landings.clear()
        if landing := (during if early else after).choose(replacement):
            during.place(replacement, landing)
            after.place(replacement, landing)
        return landing

    def _lands_within(self, wanted: Mask, replacement: PodInfo, early: list[str]) -> bool:
        self._early_landings[replacement.shape] = early_nodes = self._fleet.indexes_of(early)
        if not wanted[early_nodes].all():
            return False
        late = self._after.best_nodes(replacement)
        return bool(late) and bool(wanted[self._fleet.indexes_of(late)].all())

    @cached_property
    def _during(self) -> "Trial":
        from berth.plugins.trial import Trial

        return Trial(self._cluster)

    @cached_property
    def _after(self) -> "Trial":
        from berth.plugins.trial import Trial

        trial = Trial(self._cluster)
        for pod in self._cluster.pods.values():
            if pod.terminating and pod.holds_room:
                trial.remove(pod)
        return trial


def _replacement_of(pod: PodInfo) -> PodInfo:
    """A space is in no pod's name, so the key is free."""
    return replace(pod, key=f"{pod.key} again", standing="queued", node="")


def _waits_for_its_name(pod: PodInfo) -> bool:
    controller = pod.shape.controller
    return controller is not None and controller.kind in ("StatefulSet", "DaemonSet")
