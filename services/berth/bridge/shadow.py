"""Weighs each choice of the cluster's own scheduler.

berth's advice in the journal will not do for that: the other scheduler often binds before it is given,
and by then other pods have landed. So each pod is tried here, on the cluster just as it was before.
"""

from collections.abc import Sequence
from typing import Literal

from berth.engine.placements import Placements
from berth.engine.view import Nodes
from berth.model.cluster import Cluster
from berth.model.codec import Schema, Time
from berth.model.records import Applied, Record
from berth.model.state import Change, NodeChange, PodChange, PodInfo
from berth.plugins.cycle import Cycle
from berth.plugins.explanation import explain_nodes
from berth.plugins.interface import Handle, PluginError
from berth.plugins.profile import build_profiles

Verdict = Literal[
    "same", "tie", "lower score", "rejected", "both unschedulable", "berth would place", "error"
]


class Comparison(Schema, frozen=True):
    """`cluster` and `berth` are the nodes that each chose, or None."""

    time: Time
    pod: str
    verdict: Verdict
    cluster: str | None
    berth: str | None
    detail: str = ""


class Shadow:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._profiles = build_profiles(cluster.config.scheduler, Handle(cluster))
        self._placements = Placements(cluster)
        self._nodes = Nodes(self._placements)

    def observe(self, record: Record, changes: Sequence[Change]) -> Comparison | None:
        """A sync gives no order to what it lists, so what happened in a gap is not compared."""
        comparison = None
        for change in changes:
            if isinstance(change, PodChange):
                if isinstance(record, Applied) and change.old and change.new and not self._cluster.syncs:
                    comparison = self._compare(change.old, change.new)
                self._placements.put_pod(change.subject.key, change.new)
            elif isinstance(change, NodeChange):
                self._placements.node_changed(change)
            else:
                self._placements.object_changed(change)
        return comparison

    def _compare(self, old: PodInfo, new: PodInfo) -> Comparison | None:
        profile = self._profiles.get(old.shape.scheduler_name)
        was_tried = new.node or (_is_unschedulable(new) and not _is_unschedulable(old))
        if profile is None or not old.pending or not was_tried:
            return None
        try:
            cycle = Cycle(old, profile, self._nodes)
            ours = cycle.choose()
            verdict, detail = _weigh(cycle, new.node, ours)
        except PluginError as error:
            ours, verdict, detail = None, "error", str(error)
        return Comparison(self._cluster.time, new.key, verdict, new.node or None, ours, detail)


def _weigh(cycle: Cycle, theirs: str, ours: str | None) -> tuple[Verdict, str]:
    if not theirs:
        return ("berth would place", "") if ours else ("both unschedulable", cycle.message)
    if theirs == ours:
        return "same", ""
    row = cycle.nodes.placements.nodes.row_of.get(theirs)
    if row is None:
        return "rejected", "berth does not know the node"
    if row in (best := cycle.best_rows()):
        return "tie", ""
    nodes = explain_nodes(cycle)
    if "score" in (chosen := nodes[theirs]):
        return "lower score", f"{chosen['score']} against {nodes[cycle.nodes[best[0]].name]['score']}"
    return "rejected", f"{chosen['plugin']}: {', '.join(chosen['reasons'])}"


def _is_unschedulable(pod: PodInfo) -> bool:
    condition = pod.pod.status.condition("PodScheduled")
    return condition is not None and condition.reason == "Unschedulable"
