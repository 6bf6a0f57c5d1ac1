"""What one node lacks, with the amounts and the pods in the way."""

from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from berth.engine.groups import selects
from berth.explain.bench import respecified
from berth.explain.obstacles import CORDON, Obstacle, Survey
from berth.explain.wording import domain_text, selector_text, taint_text, written
from berth.model.node import HOSTNAME, may_schedule_onto
from berth.model.shape import ANY_ADDRESS, Shape
from berth.model.state import NodeInfo, PodInfo
from berth.plugins import inter_pod_affinity, pod_topology_spread
from berth.plugins.diagnosis import Diagnosis
from berth.plugins.spread_constraints import spread_of
from berth.wording import a_few, some

_REPELLED = (inter_pod_affinity.ANTI_AFFINITY, inter_pod_affinity.OTHERS_ANTI_AFFINITY)


class Lacks:
    def __init__(self, survey: Survey) -> None:
        self._survey, self._pod, self._nodes = survey, survey.pod, survey.nodes
        self._cluster = survey.nodes.placements.cluster

    def of(self, row: int) -> tuple[str, ...]:
        return tuple(
            self._detail(obstacle, row) or f"is ruled out by {obstacle.text}"
            for obstacle in self._survey.on(row)
        )

    def rivals(self, node: NodeInfo) -> list[tuple[PodInfo, str]]:
        """The pods that anti-affinity, in either direction, keeps apart from this one. Each with its key."""
        return [
            (other, key)
            for other, key in self._rivals
            if key in node.labels and node.labels[key] == self._cluster.nodes[other.node].labels.get(key)
        ]

    def _detail(self, obstacle: Obstacle, row: int) -> str:
        node = self._nodes[row]
        if obstacle.resource:
            return self._shortage(obstacle.resource, row)
        if obstacle.text == CORDON:
            return "is cordoned"
        if obstacle.plugin == "TaintToleration":
            tolerations = self._pod.shape.spec.tolerations
            taints = [each for each in node.taints if not may_schedule_onto((each,), tolerations)]
            return "has the untolerated taint " + a_few(
                [taint_text(each) for each in taints if each.key == obstacle.reason]
            )
        if obstacle.plugin == "NodePorts":
            return a_few(list(self._ports_taken(row)))
        if obstacle.reason in _REPELLED and (rivals := self.rivals(node)):
            key = rivals[0][1]
            names = sorted(
                {other.key + " (terminating)" * other.terminating for other, by in rivals if by == key}
            )
            return f"anti-affinity with {a_few(names)} {_within(node, key)}"
        if obstacle.reason == pod_topology_spread.REASON:
            return "; ".join(self._skews(row))
        return ""

    def _shortage(self, resource: str, row: int) -> str:
        wanted, nodes = self._pod.shape.requests[resource], self._nodes
        text = f"needs {written(resource, wanted - int(self._survey.free(resource)[row]))} more {resource}"
        if wanted > nodes.allocatable(resource)[row]:
            return f"{text} (too small even when empty)"
        if held := int(self._survey.with_nominees.requested(resource)[row] - nodes.requested(resource)[row]):
            return f"{text} ({written(resource, held)} is held for nominated pods)"
        if leaving := sum(
            each.shape.requests.get(resource, 0) for each in nodes.pods_on(row) if each.terminating
        ):
            return f"{text} (terminating pods hold {written(resource, leaving)})"
        return text

    def _ports_taken(self, row: int) -> Iterator[str]:
        for other in self._survey.with_nominees.pods_on(row):
            for theirs in other.shape.host_ports:
                if any(
                    ours[:2] == theirs[:2]
                    and (ours == theirs or ANY_ADDRESS in (ours.address, theirs.address))
                    for ours in self._pod.shape.host_ports
                ):
                    yield f"host port {theirs.port} is taken by {other.key}"

    def _skews(self, row: int) -> Iterator[str]:
        spec, node = self._pod.pod.spec, self._nodes[row]
        plugin = self._survey.cycle.profile.plugins["PodTopologySpread"]
        for rule in spec.topology_spread_constraints:
            with_only_this = respecified(self._pod, replace(spec, topology_spread_constraints=(rule,)))
            if not Diagnosis(with_only_this, self._nodes, [plugin]).feasible[row]:
                spread = spread_of(rule, self._pod.shape)
                peers = some(int(self._nodes.weigh_by_domain([(spread.peers, spread.key, 1)])[row]), "pod")
                yield (
                    f"{peers} with {selector_text(spread.selector.requirements)} {_within(node, spread.key)}"
                    f" already, and maxSkew is {rule.max_skew}"
                )

    @cached_property
    def _rivals(self) -> list[tuple[PodInfo, str]]:
        placed = self._nodes.placements.placed
        keys_by_shape: dict[Shape, list[str]] = {}
        rivals = []
        for slot in placed.slot_of.values():
            other = placed.pods[slot]
            if (keys := keys_by_shape.get(other.shape)) is None:
                keys = keys_by_shape[other.shape] = [
                    term.topology_key
                    for holder, subject in ((self._pod, other), (other, self._pod))
                    for term in holder.shape.affinity_terms
                    if term.kind == "anti-affinity" and selects(term.pods, subject, self._cluster)
                ]
            if keys:
                rivals += [(other, key) for key in keys]
        return rivals


def _within(node: NodeInfo, key: str) -> str:
    return "on this node" if key == HOSTNAME else f"in {domain_text(key)} {node.labels.get(key, '(none)')}"
