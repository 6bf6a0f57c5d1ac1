"""The nodes and domains that a spread constraint counts. They change only when nodes do."""

from functools import partial
from typing import NamedTuple

import numpy as np

from berth.engine.arrays import Indexes, Mask, Numbers, tally
from berth.engine.node_table import Categories
from berth.engine.view import Nodes
from berth.model.node import ZONE, Toleration, zone_of
from berth.model.selectors import NodeSelector
from berth.model.shape import Shape
from berth.plugins.node_rules import having_labels
from berth.plugins.spread_constraints import Spread
from berth.plugins.taint_toleration import tolerable


class Ground(NamedTuple):
    """`labelled` nodes have every constraint's key, and `eligible` ones pass this one's policies too."""

    spread: Spread
    counts_itself: bool
    domains: Categories[str]
    has_label: Mask
    all_have_label: bool
    labelled: Mask
    eligible: Mask
    counted_domains: Indexes

    def peers_by_domain(self, nodes: Nodes) -> Numbers:
        rows = nodes.rows_of(self.spread.peers)
        return tally(self.domains.ids[rows[self.eligible[rows]]], self.domains.count)


def grounds_of(spreads: list[Spread], shape: Shape, nodes: Nodes, *, lenient: bool) -> list[Ground]:
    keys = () if lenient else tuple(spread.key for spread in spreads)
    grounds = []
    for spread in spreads:
        rule = spread.rule
        wanted = shape.required_nodes if rule.node_affinity_policy == "Honor" else None
        tolerations = shape.spec.tolerations if rule.node_taints_policy == "Honor" else None
        # Many shapes share these arrays, since they do not depend on whose pods are counted.
        terms = (spread.key, keys, wanted, tolerations)
        survey = nodes.cached((_survey, terms), partial(_survey, nodes, *terms))
        grounds.append(Ground(spread, spread.selector.matches(shape.labels), *survey))
    return grounds


def _survey(
    nodes: Nodes,
    key: str,
    needed_keys: tuple[str, ...],
    wanted: NodeSelector | None,
    tolerations: tuple[Toleration, ...] | None,
) -> tuple[Categories[str], Mask, bool, Mask, Mask, Indexes]:
    if key == ZONE and not needed_keys:
        domains = nodes.placements.nodes.categories(zone_of, lambda node: zone_of(node.labels))
    else:
        domains = nodes.label(key)
    eligible = labelled = (
        nodes.selected_by(having_labels(needed_keys)) if needed_keys else np.ones(len(nodes), np.bool_)
    )
    if wanted is not None:
        eligible = eligible & nodes.selected_by(wanted)
    if tolerations is not None:
        eligible = eligible & tolerable(nodes, tolerations)
    has_label = domains.ids > 0
    return domains, has_label, bool(has_label.all()), labelled, eligible, domains.found_among(eligible)
