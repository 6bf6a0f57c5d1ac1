"""A node against its runners-up, plugin by plugin."""

import numpy as np

from berth.explain.answers import NodeScore, Ranking
from berth.explain.lacks import Lacks
from berth.explain.obstacles import Survey, name_ranks
from berth.plugins.cycle import Cycle

MAX_NODES = 4


def ranking_of(cycle: Cycle, node: str, basis: int | None = None) -> Ranking:
    nodes, rows = cycle.nodes, np.flatnonzero(cycle.feasible)
    own = nodes.placements.nodes.row_of.get(node)
    if own is None:
        objections: tuple[str, ...] = ("the input lacks this node",)
    else:
        objections = () if cycle.feasible[own] else Lacks(Survey(cycle)).of(own)
    if not len(rows):
        return Ranking(node, 0, len(nodes), 0, (), objections, basis=basis)

    weighted = {
        plugin: np.broadcast_to(scores, len(nodes)) * weight for plugin, weight, scores in cycle.scores
    }
    totals = sum(weighted.values(), np.zeros(len(nodes)))
    in_order = rows[np.lexsort((name_ranks(nodes)[rows], -totals[rows], rows != own))]
    scores = tuple(
        NodeScore(
            nodes[row].name,
            rank=1 + int(np.count_nonzero(totals[rows] > totals[row])),
            score=int(totals[row]),
            scores={plugin: int(each[row]) for plugin, each in weighted.items() if each[row]},
        )
        for row in in_order[:MAX_NODES].tolist()
    )
    tied = int(np.count_nonzero(totals[rows] == totals[rows].max()))
    return Ranking(node, len(rows), len(nodes), tied, scores, objections, cycle.pod.nominated == node, basis)
