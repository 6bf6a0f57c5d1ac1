import math
from collections.abc import Hashable, Iterator
from typing import Literal

import numpy as np

from berth.engine.arrays import Mask, Numbers, tally
from berth.engine.node_table import Categories
from berth.engine.view import Nodes
from berth.model.node import HOSTNAME, ZONE, zone_of
from berth.model.pod import TopologySpreadConstraint
from berth.model.state import Change, PodInfo
from berth.plugins import spread_hints
from berth.plugins.interface import Arguments, BuiltIn, Check
from berth.plugins.node_rules import Selecting, having_labels
from berth.plugins.scores import MAX_SCORE
from berth.plugins.spread_constraints import SYSTEM_DEFAULTS, Spread, default_selector, spread_of
from berth.plugins.taint_toleration import tolerable

REASON = "node(s) didn't match pod topology spread constraints"


class PodTopologySpread(BuiltIn):
    """Keeps a pod's peers even over zones, hosts or any other label."""

    class Args(Arguments, frozen=True):
        default_constraints: tuple[TopologySpreadConstraint, ...] = ()
        defaulting_type: Literal["System", "List"] = "System"

        def __post_init__(self) -> None:
            if self.default_constraints and self.defaulting_type == "System":
                raise ValueError("`defaultConstraints` needs `defaultingType: List`")
            if any(rule.label_selector for rule in self.default_constraints):
                raise ValueError("a default constraint takes no `labelSelector`: each pod's is worked out")

    args: Args

    def filter(self, pod: PodInfo, nodes: Nodes) -> Iterator[Check]:
        spreads = self._spreads(pod, nodes, "DoNotSchedule")
        for spread in spreads:
            domains = nodes.label(spread.key)
            yield Check(domains.ids > 0, f"{REASON} (missing required label)")

            eligible = _eligible(pod, spread, nodes, _labelled(spreads, nodes))
            counts = _peers_by_domain(spread, domains, eligible, nodes)
            here, fewest = counts[domains.ids], _fewest(spread, counts[_domains_with(eligible, domains)])
            limit: Numbers | float = fewest[0]
            if (shift := nodes.shift(spread.peers_and_terminating)) is not None:
                # Where a node's own domain is the emptiest, changing its pods moves the minimum.
                limit = np.where(eligible & (here == fewest[0]), fewest[1], fewest[0])
                here = here + shift * eligible
            skew = spread.rule.max_skew - spread.selector.matches(pod.shape.labels)
            yield Check(here <= limit + skew, REASON, preemption_helps=True)

    def score(self, pod: PodInfo, nodes: Nodes, feasible: Mask) -> Numbers | int:
        spreads = self._spreads(pod, nodes, "ScheduleAnyway")
        if not spreads:
            return 0
        # Only the system's defaults make do with nodes that lack a label.
        lenient = not pod.shape.spec.topology_spread_constraints and self.args.defaulting_type == "System"
        labelled = np.ones(len(nodes), np.bool_) if lenient else _labelled(spreads, nodes)
        scored = feasible & labelled
        if not scored.any():
            return 0

        crowding = np.zeros(len(nodes))
        for spread in spreads:
            domains = _zones(nodes) if lenient and spread.key == ZONE else nodes.label(spread.key)
            if spread.key == HOSTNAME:
                peers, size = nodes.count(spread.peers), np.count_nonzero(scored)
            else:
                peers = _peers_by_domain(spread, domains, _eligible(pod, spread, nodes, labelled), nodes)[
                    domains.ids
                ]
                size = np.count_nonzero(_domains_with(scored, domains))
            crowding += (peers * math.log(size + 2) + (spread.rule.max_skew - 1)) * (domains.ids > 0)

        crowding = np.floor(crowding + 0.5)
        among_scored = crowding[scored]
        least, most = among_scored.min(), among_scored.max()
        scores: Numbers = (
            np.floor(MAX_SCORE * (most + least - crowding) / most) if most else crowding * 0 + MAX_SCORE
        )
        return scores * scored

    def _spreads(self, pod: PodInfo, nodes: Nodes, action: str) -> list[Spread]:
        shape = pod.shape
        if written := shape.spec.topology_spread_constraints:
            spreads = nodes.cached((self.name, shape), lambda: [spread_of(rule, shape) for rule in written])
            return [spread for spread in spreads if spread.rule.when_unsatisfiable == action]
        defaults = SYSTEM_DEFAULTS if self.args.defaulting_type == "System" else self.args.default_constraints
        rules = [rule for rule in defaults if rule.when_unsatisfiable == action]
        selected = nodes.placements.services.labels_selected(shape.namespace, shape.labels) if rules else {}
        if not rules or not (selected or shape.controller):
            return []
        selector = default_selector(shape, selected, self.cluster)
        return [spread_of(rule, shape, selector) for rule in rules] if selector.requirements else []

    def node_rule(self, pod: PodInfo) -> Selecting | None:
        keys = [spread.key for spread in spread_hints.hard_spreads(pod)]
        return Selecting((having_labels(keys),)) if keys else None

    def watches(self, pod: PodInfo) -> Iterator[Hashable]:
        return spread_hints.watches(pod)

    def topics(self, change: Change) -> Iterator[Hashable]:
        return spread_hints.topics(change)

    def could_help(self, pod: PodInfo, change: Change) -> bool:
        return spread_hints.could_help(pod, change, self.args.default_constraints)


def _zones(nodes: Nodes) -> Categories[str]:
    return nodes.placements.nodes.categories(zone_of, lambda node: zone_of(node.labels))


def _labelled(spreads: list[Spread], nodes: Nodes) -> Mask:
    keys = tuple(spread.key for spread in spreads)
    return nodes.cached((_labelled, keys), lambda: nodes.selected_by(having_labels(keys)))


def _eligible(pod: PodInfo, spread: Spread, nodes: Nodes, labelled: Mask) -> Mask:
    """The nodes whose pods and domains count."""
    eligible = labelled
    if spread.rule.node_affinity_policy == "Honor" and pod.shape.required_nodes:
        eligible = eligible & nodes.selected_by(pod.shape.required_nodes)
    if spread.rule.node_taints_policy == "Honor":
        eligible = eligible & tolerable(nodes, pod.shape.spec.tolerations)
    return eligible


def _peers_by_domain(spread: Spread, domains: Categories[str], eligible: Mask, nodes: Nodes) -> Numbers:
    rows = nodes.rows_of(spread.peers)
    return tally(domains.ids[rows[eligible[rows]]], domains.count)


def _domains_with(members: Mask, domains: Categories[str]) -> Mask:
    found = np.zeros(domains.count, np.bool_)
    found[domains.ids[members]] = True
    return found


def _fewest(spread: Spread, counts: Numbers) -> tuple[float, float]:
    """The two lowest counts. With too few domains, the missing ones count as empty."""
    if len(counts) < spread.rule.min_domains:
        return 0, 0
    if len(counts) == 1:
        return counts[0], math.inf
    lowest = np.partition(counts, 1)
    return lowest[0], lowest[1]
