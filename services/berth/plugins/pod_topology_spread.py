import math
from collections.abc import Hashable, Iterator
from functools import reduce
from typing import Literal

import numpy as np

from berth.engine.arrays import Mask, Numbers
from berth.engine.view import Nodes
from berth.model.node import HOSTNAME
from berth.model.pod import TopologySpreadConstraint
from berth.model.state import Change, PodInfo
from berth.plugins import spread_hints
from berth.plugins.interface import Arguments, BuiltIn, Check
from berth.plugins.node_rules import Selecting, having_labels
from berth.plugins.scores import MAX_SCORE, extremes
from berth.plugins.spread_constraints import SYSTEM_DEFAULTS, default_selector, spread_of
from berth.plugins.spread_grounds import Ground, grounds_of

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
        for ground in self._grounds(pod, nodes, "DoNotSchedule"):
            rule, ids = ground.spread.rule, ground.domains.ids
            yield Check(ground.has_label, f"{REASON} (missing required label)")

            peers = ground.peers_by_domain(nodes)
            counted = peers.take(ground.counted_domains)
            # With too few domains, the missing ones count as empty.
            if len(counted) < rule.min_domains:
                counted = np.zeros(2)
            fewest = counted.item(counted.argmin())
            slack = rule.max_skew - ground.counts_itself
            if (shift := nodes.shift(ground.spread.peers_and_terminating)) is None:
                yield Check((peers <= fewest + slack).take(ids), REASON, preemption_helps=True)
            else:
                # Where a node's own domain is the emptiest, changing its pods moves the minimum.
                next_fewest = np.partition(counted, 1)[1] if len(counted) > 1 else math.inf
                elsewhere = np.where(ground.eligible & (peers[ids] == fewest), next_fewest, fewest)
                yield Check(
                    peers[ids] + shift * ground.eligible <= elsewhere + slack, REASON, preemption_helps=True
                )

    def score(self, pod: PodInfo, nodes: Nodes, feasible: Mask) -> Numbers | int:
        grounds = self._grounds(pod, nodes, "ScheduleAnyway")
        if not grounds:
            return 0
        scored = feasible & grounds[0].labelled
        if not (scored_count := np.count_nonzero(scored)):
            return 0
        crowding = np.floor(reduce(np.add, [_crowding(ground, nodes, scored) for ground in grounds]) + 0.5)
        least, most = extremes(crowding, scored)
        scores = (
            np.floor((most + least - crowding) * MAX_SCORE / most) if most else np.full(len(nodes), 100.0)
        )
        return scores if scored_count == np.count_nonzero(feasible) else scores * scored

    def _grounds(self, pod: PodInfo, nodes: Nodes, action: str) -> list[Ground]:
        shape, selector = pod.shape, None
        rules = shape.spec.topology_spread_constraints
        # Only the system's defaults make do with nodes that lack a label.
        lenient = not rules and self.args.defaulting_type == "System"
        if not rules:
            rules = SYSTEM_DEFAULTS if lenient else self.args.default_constraints
            if lenient and action == "DoNotSchedule":
                return []
            selector = default_selector(shape, nodes.placements)
            if selector is None:
                return []

        def survey() -> list[Ground]:
            spreads = [
                spread_of(rule, shape, selector) for rule in rules if rule.when_unsatisfiable == action
            ]
            return grounds_of(spreads, shape, nodes, lenient=lenient)

        return nodes.cached((self, shape, action, selector), survey)

    def node_rule(self, pod: PodInfo) -> Selecting | None:
        keys = [spread.key for spread in spread_hints.hard_spreads(pod)]
        return Selecting((having_labels(keys),)) if keys else None

    def watches(self, pod: PodInfo) -> Iterator[Hashable]:
        return spread_hints.watches(pod)

    def topics(self, change: Change) -> Iterator[Hashable]:
        return spread_hints.topics(change)

    def could_help(self, pod: PodInfo, change: Change) -> bool:
        return spread_hints.could_help(pod, change, self.args.default_constraints)


def _crowding(ground: Ground, nodes: Nodes, scored: Mask) -> Numbers:
    """Peers count for more where there are more domains to choose from."""
    spread, domains = ground.spread, ground.domains
    if spread.key == HOSTNAME:
        peers, size = nodes.count(spread.peers), int(np.count_nonzero(scored))
    else:
        peers, size = ground.peers_by_domain(nodes), len(domains.found_among(scored))
    crowding = peers * math.log(size + 2) + (spread.rule.max_skew - 1)
    if spread.key == HOSTNAME:
        return crowding if ground.all_have_label else crowding * ground.has_label
    crowding[0] = 0
    return crowding.take(domains.ids)
