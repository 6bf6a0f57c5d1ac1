from collections.abc import Iterator

from berth.engine.arrays import Mask, Numbers
from berth.engine.view import Nodes
from berth.model.node import Taint, Toleration, may_schedule_onto, tolerated
from berth.model.state import PodInfo
from berth.plugins.interface import BuiltIn, Check
from berth.plugins.node_rules import Tolerating
from berth.plugins.scores import MAX_SCORE, normalised


class TaintToleration(BuiltIn):
    """Keeps pods off nodes whose taints they do not tolerate, and away from PreferNoSchedule ones."""

    def filter(self, pod: PodInfo, nodes: Nodes) -> Iterator[Check]:
        if nodes.taints().count > 1:
            yield Check(tolerable(nodes, pod.shape.spec.tolerations), "node(s) had untolerated taint(s)")

    def score(self, pod: PodInfo, nodes: Nodes, feasible: Mask) -> Numbers | int:
        tolerations = pod.shape.spec.tolerations

        def disliked(taints: tuple[Taint, ...] | None) -> int:
            return sum(
                each.effect == "PreferNoSchedule" and not tolerated(each, tolerations)
                for each in taints or ()
            )

        def count() -> Numbers | None:
            counts = nodes.taints().measure(disliked)
            return counts if counts.any() else None

        counts = nodes.cached((self.name, tolerations), count) if nodes.taints().count > 1 else None
        return MAX_SCORE if counts is None else MAX_SCORE - normalised(counts, feasible)

    def node_rule(self, pod: PodInfo) -> Tolerating:
        return Tolerating(pod.shape.spec.tolerations)


def tolerable(nodes: Nodes, tolerations: tuple[Toleration, ...]) -> Mask:
    return nodes.cached(
        (tolerable, tolerations),
        lambda: nodes.taints().where(lambda taints: may_schedule_onto(taints or (), tolerations)),
    )
