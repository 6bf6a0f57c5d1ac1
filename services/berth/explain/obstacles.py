"""Everything that keeps a pod off each node. kube-scheduler stops at the first, often beside the point."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from berth.engine.arrays import Indexes, Mask, Numbers
from berth.engine.suppositions import NomineesArrive
from berth.engine.view import Nodes
from berth.explain.answers import NodeGroup
from berth.explain.wording import domain_text, selector_text, taint_text
from berth.model.node import UNSCHEDULABLE, Taint, may_schedule_onto
from berth.model.shape import Shape
from berth.plugins import inter_pod_affinity, pod_topology_spread
from berth.plugins.cycle import Cycle
from berth.plugins.diagnosis import Diagnosis, Objection
from berth.wording import MAX_EXAMPLES, a_few

CORDON = "a cordon"

# These taints tell of a node's state. Any other reserves it for other pods.
_PASSING_TAINTS = ("node.kubernetes.io/", "node.cloudprovider.kubernetes.io/")
_ELSEWHERE = ("PersistentVolume's node affinity", "no available volume zone")


class Obstacle(NamedTuple):
    """`text` follows "blocked by". `sets_apart` means that they were never candidates."""

    plugin: str
    text: str
    nodes: Mask
    sets_apart: bool = False
    reason: str = ""
    resource: str = ""


class Survey:
    """Read it before the placements change again."""

    def __init__(self, cycle: Cycle) -> None:
        self.cycle, self.pod, self.nodes = cycle, cycle.pod, cycle.nodes
        placements = self.nodes.placements
        self.with_nominees = (
            self.nodes.supposing(NomineesArrive(placements, self.pod)) if placements.nominated else self.nodes
        )
        merged: dict[str, Obstacle] = {}
        for obstacle in self._find():
            if same := merged.get(obstacle.text):
                merged[obstacle.text] = same._replace(nodes=same.nodes | obstacle.nodes)
            elif obstacle.nodes.any():
                merged[obstacle.text] = obstacle
        self.obstacles = list(merged.values())
        self.counts = np.zeros(len(self.nodes), np.intp)
        self.candidates = np.ones(len(self.nodes), np.bool_)
        for obstacle in self.obstacles:
            self.counts += obstacle.nodes
            if obstacle.sets_apart:
                self.candidates &= ~obstacle.nodes

    def free(self, resource: str) -> Numbers:
        return self.nodes.allocatable(resource) - self.with_nominees.requested(resource)

    def on(self, row: int) -> list[Obstacle]:
        return [obstacle for obstacle in self.obstacles if obstacle.nodes[row]]

    def alone(self, obstacle: Obstacle) -> Mask:
        alone: Mask = obstacle.nodes & (self.counts == 1)
        return alone

    @cached_property
    def nearest_first(self) -> list[int]:
        """The candidates' rows, by how many things they lack and then by how much."""
        shortfall = np.zeros(len(self.nodes))
        for obstacle in self.obstacles:
            if wanted := self.pod.shape.requests.get(obstacle.resource):
                shortfall += obstacle.nodes * (1 - self.free(obstacle.resource) / wanted)
            else:
                shortfall += obstacle.nodes
        order = np.lexsort((name_ranks(self.nodes), shortfall, self.counts))
        rows: list[int] = order[self.candidates[order]].tolist()
        return rows

    def among_candidates(self) -> list[NodeGroup]:
        """A node is counted under everything that it lacks."""
        groups = [self._group(each, each.nodes & self.candidates) for each in self.obstacles]
        return sorted((each for each in groups if each.count), key=lambda each: (-each.count, -each.alone))

    def set_apart(self) -> list[NodeGroup]:
        return self.cover([each for each in self.obstacles if each.sets_apart], ~self.candidates)

    def cover(self, obstacles: list[Obstacle], nodes: Mask) -> list[NodeGroup]:
        """The few obstacles that account for these nodes. A node is counted once, under the widest."""
        groups = []
        for obstacle in sorted(obstacles, key=lambda each: -np.count_nonzero(each.nodes & nodes)):
            if (newly := obstacle.nodes & nodes).any():
                groups.append(self._group(obstacle, newly))
                nodes = nodes & ~newly
        return sorted(groups, key=lambda each: -each.count)

    def _group(self, obstacle: Obstacle, nodes: Mask) -> NodeGroup:
        by_name = self.nodes.placements.nodes.name_order()
        rows = by_name[nodes[by_name]]
        alone = int(np.count_nonzero(self.counts[rows] == 1))
        names = tuple(self.nodes[row].name for row in rows[:MAX_EXAMPLES].tolist())
        return NodeGroup(obstacle.plugin, obstacle.text, len(rows), alone, names)

    def _find(self) -> Iterator[Obstacle]:
        for objection in self.cycle.diagnosis.ruled_out:
            # NodeAffinity's filter says the same again.
            if self.cycle.rejection or objection.plugin != "NodeAffinity":
                yield Obstacle(objection.plugin, _plain(objection), objection.nodes, True)
        for plugin in () if self.cycle.rejection else self.cycle.profile.filter:
            for objection in Diagnosis(self.pod, self.nodes, [plugin]).objections:
                yield from self._obstacles_in(objection)

    def _obstacles_in(self, objection: Objection) -> Iterator[Obstacle]:
        plugin, reason, nodes, _ = objection
        if plugin == "TaintToleration":
            yield from self._taints()
        elif plugin == "NodeResourcesFit" and reason.startswith("Insufficient "):
            resource = reason.removeprefix("Insufficient ")
            none = self.nodes.allocatable(resource) == 0
            yield Obstacle(plugin, f"a lack of any {resource}", nodes & none, True)
            text = f"insufficient {resource}"
            yield Obstacle(plugin, text, nodes & ~none, reason=reason, resource=resource)
        else:
            sets_apart = plugin == "NodeAffinity" or reason.endswith(_ELSEWHERE)
            yield Obstacle(plugin, _text_of(objection, self.pod.shape), nodes, sets_apart, reason)

    def _taints(self) -> Iterator[Obstacle]:
        """One obstacle for each key, whatever its values and effects."""
        categories, tolerations = self.nodes.taints(), self.pod.shape.spec.tolerations
        ids_by_key: dict[str, list[int]] = {}
        taints_by_key: dict[str, dict[Taint, None]] = {}
        present = set(categories.ids.tolist())
        for taints, category in categories.id_of.items():
            for taint in taints if taints and category in present else ():
                if not may_schedule_onto((taint,), tolerations):
                    ids_by_key.setdefault(taint.key, []).append(category)
                    taints_by_key.setdefault(taint.key, {})[taint] = None
        for key, ids in ids_by_key.items():
            first, *others = taints_by_key[key]
            text = CORDON if key == UNSCHEDULABLE else f"the taint {key if others else taint_text(first)}"
            sets_apart = not key.startswith(_PASSING_TAINTS)
            yield Obstacle("TaintToleration", text, np.isin(categories.ids, ids), sets_apart, key)


def name_ranks(nodes: Nodes) -> Indexes:
    return np.argsort(nodes.placements.nodes.name_order())


def _terms_text(shape: Shape, kind: str) -> str:
    terms = [term for term in shape.affinity_terms if term.kind == kind]
    return a_few(
        [
            f"{selector_text(term.pods.labels.requirements)} per {domain_text(term.topology_key)}"
            for term in terms
        ]
    )


def _text_of(objection: Objection, shape: Shape) -> str:
    match objection.plugin, objection.reason:
        case "NodeUnschedulable", _:
            return CORDON
        case "NodeAffinity", reason if shape.required_nodes and "enforced" not in reason:
            terms = shape.required_nodes.node_selector_terms
            wanted = " or ".join(
                selector_text(term.match_expressions + term.match_fields) for term in terms[:3]
            )
            return f"its node selector {wanted}{' or others' if terms[3:] else ''}"
        case "NodeResourcesFit", _:
            return "the limit on pods"
        case "NodePorts", _:
            return f"a clash on host port {a_few([str(each.port) for each in shape.host_ports])}"
        case _, inter_pod_affinity.ANTI_AFFINITY:
            return f"its anti-affinity to {_terms_text(shape, 'anti-affinity')}"
        case _, inter_pod_affinity.AFFINITY:
            return f"its affinity to {_terms_text(shape, 'affinity')}"
        case _, inter_pod_affinity.OTHERS_ANTI_AFFINITY:
            return "other pods' anti-affinity"
        case _, pod_topology_spread.REASON:
            return "its topology spread"
        case "PodTopologySpread", _:
            return "a missing label that it spreads over"
        case _, reason if reason.endswith(_ELSEWHERE):
            return "the location of its volume"
    return _plain(objection)


def _plain(objection: Objection) -> str:
    return f"{objection.plugin} ({objection.reason.removeprefix('node(s) ')})"
