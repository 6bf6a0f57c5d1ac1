"""Runs the filters, and says why each node failed."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from berth.engine.arrays import Mask
from berth.engine.suppositions import NomineesArrive
from berth.engine.view import Nodes
from berth.model.state import PodInfo
from berth.plugins.interface import BuiltIn, Check, Plugin, PluginError


class Objection(NamedTuple):
    plugin: str
    reason: str
    nodes: Mask
    preemption_helps: bool


class Diagnosis:
    """The feasible nodes are found at once. The reasons are worked out only if someone asks."""

    def __init__(
        self, pod: PodInfo, nodes: Nodes, filters: Sequence[Plugin], *, among: Mask | None = None
    ) -> None:
        self._pod, self._nodes, self._filters, self._among = pod, nodes, filters, among
        self._nominees = NomineesArrive(nodes.placements, pod) if nodes.placements.nominated else None
        self.feasible = self.passes(nodes) if among is None else self.passes(nodes) & among
        # What PreFilter said, which comes before any filter.
        self.ruled_out: list[Objection] = []

    def retry(self, nodes: Nodes, among: Mask) -> "Diagnosis":
        return Diagnosis(self._pod, nodes, self._filters, among=among)

    def passes(self, nodes: Nodes) -> Mask:
        masks = [
            check.passes for view in self._views(nodes) for _, check in self._checks(view, itemised=False)
        ]
        return reduce(np.logical_and, masks) if masks else np.ones(len(nodes), np.bool_)

    @cached_property
    def objections(self) -> list[Objection]:
        """A node answers to the first plugin that it fails."""
        found = list(self.ruled_out)
        unjudged = np.ones(len(self.feasible), np.bool_) if self._among is None else self._among
        for view in self._views(self._nodes):
            before_plugin, current = unjudged, None
            for plugin, check in self._checks(view, itemised=True):
                if plugin is not current or not plugin.lists_every_reason:
                    before_plugin, current = unjudged, plugin
                failed = before_plugin & ~check.passes
                if failed.any():
                    found.append(Objection(plugin.name, check.reason, failed, check.preemption_helps))
                    unjudged = unjudged & check.passes
        return found

    @cached_property
    def preemption_helps(self) -> Mask:
        helps = ~self.feasible
        for objection in self.objections:
            if not objection.preemption_helps:
                helps &= ~objection.nodes
        return helps

    def reasons(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for objection in self.objections:
            counts[objection.reason] += int(np.count_nonzero(objection.nodes))
        return counts

    def _views(self, nodes: Nodes) -> tuple[Nodes, ...]:
        """A node must pass both with its nominated pods and without them, since they may never come."""
        return (nodes.supposing(self._nominees), nodes) if self._nominees else (nodes,)

    def _checks(self, nodes: Nodes, *, itemised: bool) -> list[tuple[Plugin, Check]]:
        checks: list[tuple[Plugin, Check]] = []
        pod = self._pod
        for plugin in self._filters:
            try:
                if isinstance(plugin, BuiltIn):
                    for check in plugin.itemise(pod, nodes) if itemised else plugin.filter(pod, nodes):
                        checks.append((plugin, check))
                else:
                    for passes, reason, helps in plugin.filter(pod, nodes):
                        checks.append((plugin, Check(checked_mask(passes, len(nodes)), str(reason), helps)))
            except Exception as error:
                raise PluginError(plugin, "Filter", error) from error
        return checks


def summarise(total: int, reasons: Counter[str]) -> str:
    counted = sorted(f"{count} {reason}" for reason, count in reasons.items() if count)
    return f"0/{total} nodes are available: {', '.join(counted)}."


def checked_mask(mask: object, size: int) -> Mask:
    if not (isinstance(mask, np.ndarray) and mask.dtype == np.bool_ and mask.shape == (size,)):
        raise TypeError(f"expected an array of {size} booleans, one for each node")
    return mask
