"""Evicts pods that do not tolerate their node's `NoSchedule` taints."""

from functools import cache, partial

from berth.descheduler.cycle import Turn
from berth.descheduler.fleet import Fleet
from berth.descheduler.strategy import ScopedStrategy
from berth.engine.arrays import Mask
from berth.model.node import Taint, Toleration, tolerated


class RemovePodsViolatingNodeTaints(ScopedStrategy, frozen=True):
    include_prefer_no_schedule: bool = False
    excluded_taints: tuple[str, ...] = ()
    included_taints: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if self.excluded_taints and self.included_taints:
            raise ValueError("only one of `includedTaints` and `excludedTaints` can be set")

    def run(self, turn: Turn) -> None:
        bearable_nodes = cache(partial(self._bearable_nodes, turn.fleet))
        for pod in self.in_scope(turn.pods):
            tolerations = pod.shape.spec.tolerations
            if taint := self._untolerated(turn.fleet[turn.row_of(pod)].taints, tolerations):
                turn.evict(
                    pod, f"it does not tolerate {taint.identity}", partial(bearable_nodes, tolerations)
                )

    def _bearable_nodes(self, fleet: Fleet, tolerations: tuple[Toleration, ...]) -> Mask:
        return fleet.by_taints(lambda taints: not self._untolerated(taints, tolerations))

    def _untolerated(self, taints: tuple[Taint, ...], tolerations: tuple[Toleration, ...]) -> Taint | None:
        return next(
            (each for each in taints if self._counts(each) and not tolerated(each, tolerations)), None
        )

    def _counts(self, taint: Taint) -> bool:
        return (
            (
                taint.effect == "NoSchedule"
                or (taint.effect == "PreferNoSchedule" and self.include_prefer_no_schedule)
            )
            and not _is_listed(taint, self.excluded_taints)
            and (self.included_taints is None or _is_listed(taint, self.included_taints))
        )


def _is_listed(taint: Taint, listed: tuple[str, ...]) -> bool:
    return taint.key in listed or (bool(taint.value) and f"{taint.key}={taint.value}" in listed)
