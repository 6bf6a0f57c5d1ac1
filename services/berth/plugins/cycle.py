"""One pod's scheduling cycle, from PreFilter to the choice of a node. It changes nothing."""

import numpy as np

from berth.engine.arrays import Indexes, Mask, Numbers
from berth.engine.view import Nodes
from berth.model.records import Gated, Stage
from berth.model.state import PodInfo
from berth.plugins.diagnosis import Diagnosis, Objection, checked_mask, summarise
from berth.plugins.interface import MAX_MESSAGE_LENGTH, BuiltIn, Plugin, PluginError, Preemption, Rejection
from berth.plugins.profile import Profile
from berth.plugins.scores import MAX_SCORE, break_tie, greatest


def gate(pod: PodInfo, profile: Profile) -> Gated | None:
    for plugin in profile.pre_enqueue:
        try:
            if rejection := plugin.pre_enqueue(pod):
                return Gated(pod.key, pod.uid, plugin.name, rejection.reason[:MAX_MESSAGE_LENGTH])
        except Exception as error:
            raise PluginError(plugin, "PreEnqueue", error) from error
    return None


class Cycle:
    """Any step raises `PluginError` if a plugin does. Read it before the placements change again."""

    def __init__(self, pod: PodInfo, profile: Profile, nodes: Nodes) -> None:
        self.pod, self.profile, self.nodes = pod, profile, nodes
        self.rejection: tuple[Plugin, Rejection] | None = None
        among, ruled_out = self._pre_filter()
        self.diagnosis = Diagnosis(pod, nodes, () if self.rejection else profile.filter, among=among)
        self.diagnosis.ruled_out = ruled_out
        self.feasible = self.diagnosis.feasible

    def choose(self) -> str | None:
        """A nominated node that fits is taken without scoring."""
        pod, nodes = self.pod, self.nodes
        row = nodes.placements.nodes.row_of.get(pod.nominated)
        if row is not None and self.feasible[row]:
            return pod.nominated
        return nodes[break_tie(pod, nodes, self.best())].name if np.count_nonzero(self.feasible) else None

    def best(self) -> Mask:
        """The nodes that are tied for the highest score."""
        feasible = self.feasible
        if np.count_nonzero(feasible) < 2:
            return feasible
        varying = [
            scores if weight == 1 else scores * float(weight)
            for _, weight, scores in self.scores
            if not isinstance(scores, int)
        ]
        if not varying:
            return feasible
        totals = varying[0] + varying[1] if len(varying) > 1 else varying[0]
        for scores in varying[2:]:
            totals += scores
        best: Mask = (totals == greatest(totals, feasible)) & feasible
        return best

    def best_rows(self) -> Indexes:
        return np.flatnonzero(self.best())

    @property
    def scores(self) -> list[tuple[str, int, Numbers | int]]:
        """Each plugin's name, weight and scores. Those of infeasible nodes mean nothing."""
        scored = []
        for plugin, weight in self.profile.score:
            try:
                scores = plugin.score(self.pod, self.nodes, self.feasible)
                scored.append(
                    (plugin.name, weight, scores if isinstance(plugin, BuiltIn) else self._checked(scores))
                )
            except Exception as error:
                raise PluginError(plugin, "Score", error) from error
        return scored

    @property
    def stage(self) -> Stage:
        return "PreFilter" if self.rejection else "Filter"

    @property
    def plugins(self) -> tuple[str, ...]:
        """Those that rejected some node."""
        if self.rejection:
            return (self.rejection[0].name,)
        return tuple(sorted({objection.plugin for objection in self.diagnosis.objections}))

    @property
    def message(self) -> str:
        if self.rejection:
            return f"0/{len(self.nodes)} nodes are available: {self.rejection[1].reason}."
        if not len(self.nodes):
            return "0/0 nodes are available: no nodes available to schedule pods."
        return summarise(len(self.nodes), self.diagnosis.reasons())

    def post_filter(self) -> Preemption:
        """The first plugin that finds a node has the last word."""
        notes = []
        for plugin in self.profile.post_filter if len(self.nodes) else ():
            try:
                found = plugin.post_filter(self.pod, self.nodes, self.diagnosis) or Preemption()
                if found.node and found.node not in self.nodes.placements.nodes.row_of:
                    raise ValueError(f"there is no node {found.node}")
                if any(victim.node != found.node for victim in found.victims):
                    raise ValueError(f"a victim is not on node {found.node}")
            except Exception as error:
                raise PluginError(plugin, "PostFilter", error) from error
            if found.node:
                return found
            notes.append(found.note)
        return Preemption(note=", ".join(note for note in notes if note))

    def _pre_filter(self) -> tuple[Mask | None, list[Objection]]:
        among, narrowers = None, []
        for plugin in self.profile.pre_filter:
            try:
                result = plugin.pre_filter(self.pod, self.nodes)
                if result is None:
                    continue
                if isinstance(result, Rejection):
                    self.rejection = plugin, result
                    everywhere = np.ones(len(self.nodes), np.bool_)
                    return ~everywhere, [Objection(plugin.name, result.reason, everywhere, False)]
                among = checked_mask(result, len(self.nodes)) & (True if among is None else among)
                narrowers.append(plugin.name)
            except Exception as error:
                raise PluginError(plugin, "PreFilter", error) from error
        if among is None or among.all():
            return None, []
        reason = f"node(s) didn't satisfy plugin(s) [{' '.join(sorted(narrowers))}]"
        # Each of them is asked for hints, but a node is counted once.
        nowhere = np.zeros(len(among), np.bool_)
        return among, [
            Objection(name, reason, nowhere if index else ~among, False)
            for index, name in enumerate(narrowers)
        ]

    def _checked(self, scores: Numbers | int) -> Numbers:
        checked = np.where(self.feasible, np.asarray(scores, np.float64), 0)
        if checked.shape != self.feasible.shape or not np.isin(checked, range(MAX_SCORE + 1)).all():
            raise ValueError(f"each feasible node needs a whole score from 0 to {MAX_SCORE}")
        return checked
