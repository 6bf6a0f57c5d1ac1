from collections.abc import Iterator

from berth.engine.view import Nodes
from berth.model.node import UNSCHEDULABLE, Taint, tolerated
from berth.model.state import PodInfo
from berth.plugins.interface import BuiltIn, Check
from berth.plugins.node_rules import Uncordoned

CORDON = Taint(UNSCHEDULABLE, "NoSchedule")


class NodeUnschedulable(BuiltIn):
    """A cordoned node takes only pods that tolerate the cordon."""

    def filter(self, pod: PodInfo, nodes: Nodes) -> Iterator[Check]:
        def uncordoned() -> Check | None:
            cordoned = nodes.placements.nodes.measure(CORDON, lambda node: node.cordoned)
            return Check(cordoned == 0, "node(s) were unschedulable") if cordoned.any() else None

        if (check := nodes.cached(self.name, uncordoned)) and self.node_rule(pod):
            yield check

    def node_rule(self, pod: PodInfo) -> Uncordoned | None:
        return None if tolerated(CORDON, pod.shape.spec.tolerations) else Uncordoned()
