"""Runs the filters, and says why each node failed."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from berth.engine.arrays import Mask
from berth.engine.suppositions import NomineesArrive
from berth.engine.view import Nodes
from berth.model.state import PodInfo
from berth.plugins.interface import BuiltIn, Check, Plugin, PluginError

Checks = list[tuple[Plugin, Check]]


class Objection(NamedTuple):
    plugin: str
    reason: str
    nodes: Mask
    preemption_helps: bool | Mask


class Diagnosis:
    """The feasible nodes are found at once. The reasons are worked out only if someone asks."""

    def __init__(
        self, pod: PodInfo, nodes: Nodes, filters: Sequence[Plugin], *, among: Mask | None = None
    ) -> None:
        self._pod, self._filters, self._among = pod, filters, among
        self._nominees = NomineesArrive(nodes.placements, pod) if nodes.placements.nominated else None
        self._passes = self._run(nodes)
        self.feasible = _passing_all(self._passes, len(nodes), among)
        # What PreFilter said, which comes before any filter.
        self.ruled_out: list[Objection] = []

    def retry(self, nodes: Nodes, among: Mask) -> "Diagnosis":
        return Diagnosis(self._pod, nodes, self._filters, among=among)

    def passes(self, nodes: Nodes) -> Mask:
        """Filter again, under a supposition."""
        return _passing_all(self._run(nodes), len(nodes), None)

    @cached_property
    def objections(self) -> list[Objection]:
        """A node answers to the first plugin that it fails."""
        found = list(self.ruled_out)
        unjudged = np.ones(len(self.feasible), np.bool_) if self._among is None else self._among
        for checks in self._passes:
            before_plugin, current = unjudged, None
            for plugin, check in checks:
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
            helps &= ~objection.nodes | objection.preemption_helps
        return helps

    def reasons(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for objection in self.objections:
            counts[objection.reason] += int(np.count_nonzero(objection.nodes))
        return counts

    def _run(self, nodes: Nodes) -> list[Checks]:
        """A node must pass both with its nominated pods and without them, since they may never come."""
        views = [nodes.supposing(self._nominees), nodes] if self._nominees else [nodes]
        return [_checks(self._pod, view, self._filters) for view in views]


def summarise(total: int, reasons: Counter[str]) -> str:
    counted = sorted(f"{count} {reason}" for reason, count in reasons.items() if count)
    return f"0/{total} nodes are available: {', '.join(counted)}."


def checked_mask(mask: object, size: int) -> Mask:
    if not (isinstance(mask, np.ndarray) and mask.dtype == np.bool_ and mask.shape == (size,)):
        raise TypeError(f"expected an array of {size} booleans, one for each node")
    return mask


def _checks(pod: PodInfo, nodes: Nodes, filters: Sequence[Plugin]) -> Checks:
    checks: Checks = []
    for plugin in filters:
        try:
            for check in plugin.filter(pod, nodes):
                if not isinstance(plugin, BuiltIn):
                    checked_mask(check.passes, len(nodes))
                checks.append((plugin, check))
        except Exception as error:
            raise PluginError(plugin, "Filter", error) from error
    return checks


def _passing_all(passes: list[Checks], size: int, among: Mask | None) -> Mask:
    feasible = np.ones(size, np.bool_) if among is None else among.copy()
    for checks in passes:
        for _, check in checks:
            feasible &= check.passes
    return feasible
