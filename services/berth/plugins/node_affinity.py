from collections.abc import Iterator

import numpy as np

from berth.engine.arrays import Mask, Numbers
from berth.engine.view import Nodes
from berth.model import pod as api
from berth.model.state import PodInfo
from berth.plugins.interface import Arguments, BuiltIn, Check, Rejection
from berth.plugins.node_rules import Selecting
from berth.plugins.scores import normalised


class NodeAffinity(BuiltIn):
    """`nodeSelector`, and node affinity both required and preferred."""

    class Args(Arguments, frozen=True):
        added_affinity: api.NodeAffinity = api.NodeAffinity()

    args: Args

    def pre_filter(self, pod: PodInfo, nodes: Nodes) -> Rejection | Mask | None:
        """If every term names its nodes, as a DaemonSet's does, no other node is looked at."""
        required = pod.shape.spec.affinity.node_affinity.required
        if required is None or not required.node_selector_terms:
            return None
        names: set[str] = set()
        for term in required.node_selector_terms:
            listed = [set(each.values) for each in term.match_fields if each.operator == "In"]
            if not listed:
                return None
            names |= set.intersection(*listed)
        return nodes.named(names) if names else Rejection("pod affinity terms conflict")

    def filter(self, pod: PodInfo, nodes: Nodes) -> Iterator[Check]:
        if enforced := self.args.added_affinity.required:
            yield Check(nodes.selected_by(enforced), "node(s) didn't match scheduler-enforced node affinity")
        if required := pod.shape.required_nodes:
            yield Check(nodes.selected_by(required), "node(s) didn't match Pod's node affinity/selector")

    def score(self, pod: PodInfo, nodes: Nodes, feasible: Mask) -> Numbers | int:
        preferred = self.args.added_affinity.preferred + pod.shape.spec.affinity.node_affinity.preferred
        if not preferred:
            return 0

        def weights() -> Numbers:
            total = np.zeros(len(nodes))
            for term in preferred:
                total += nodes.meeting(term.preference) * float(term.weight)
            return total

        return normalised(nodes.cached(preferred, weights), feasible)

    def node_rule(self, pod: PodInfo) -> Selecting | None:
        selectors = tuple(
            each for each in (self.args.added_affinity.required, pod.shape.required_nodes) if each
        )
        return Selecting(selectors) if selectors else None
