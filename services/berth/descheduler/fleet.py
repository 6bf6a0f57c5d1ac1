"""The engine's view of the nodes, so that no strategy loops over them for each pod."""

from collections.abc import Callable, Iterable

import numpy as np

from berth.engine.arrays import Indexes, Mask
from berth.engine.placements import Placements
from berth.engine.view import Nodes
from berth.model.cluster import Cluster
from berth.model.node import Taint, Toleration, may_schedule_onto
from berth.model.selectors import NodeSelector, NodeSelectorTerm, Selector
from berth.model.shape import Shape
from berth.model.state import PodInfo


class Fleet(Nodes):
    """Rows are in name order. It holds no pods, since a cycle keeps its own account of those."""

    def __init__(self, cluster: Cluster) -> None:
        without_pods = Cluster()
        without_pods.nodes = dict(sorted(cluster.nodes.items()))
        super().__init__(Placements(without_pods))
        self.row_of = self.placements.nodes.row_of
        self.everywhere = np.ones(len(self), np.bool_)
        self.ready = self.mask(node.ready in (None, "True") for node in self)
        self.cordoned = self.mask(node.cordoned for node in self)

    def mask(self, answers: Iterable[bool]) -> Mask:
        return np.fromiter(answers, np.bool_, len(self))

    def rows_under(self, pods: list[PodInfo]) -> Indexes:
        return np.array([self.row_of[pod.node] for pod in pods], np.intp)

    def domains(self, key: str) -> Indexes:
        """Each node's topology domain, as a number below the number of nodes. It is -1 without the key."""
        return self.cached(("domains", key), lambda: self.label(key).ids - 1)

    def labelled(self, selector: Selector) -> Mask:
        return (
            self.meeting(NodeSelectorTerm(selector.requirements))
            if selector.requirements
            else self.everywhere
        )

    def matching(self, selector: NodeSelector | None) -> Mask:
        return self.selected_by(selector) if selector else self.everywhere

    def by_taints(self, accepts: Callable[[tuple[Taint, ...]], bool]) -> Mask:
        return self.taints().where(lambda taints: accepts(taints or ()))

    def tolerated(self, tolerations: tuple[Toleration, ...]) -> Mask:
        return self.cached(
            ("tolerated", tolerations),
            lambda: self.by_taints(lambda taints: may_schedule_onto(taints, tolerations)),
        )

    def eligible(self, shape: Shape) -> Mask:
        """The nodes that the pod selects and tolerates."""
        return self.matching(shape.required_nodes) & self.tolerated(shape.spec.tolerations)
