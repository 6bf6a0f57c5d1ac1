"""What every plugin made of every node, in one attempt."""

from typing import Any

import numpy as np

from berth.plugins.cycle import Cycle


def explain_nodes(cycle: Cycle) -> dict[str, dict[str, Any]]:
    """By node name: the weighted scores if it fits, or else the first plugin that it fails."""
    names = [node.name for node in cycle.nodes]
    explained: dict[str, dict[str, Any]] = {name: {} for name in sorted(names)}
    for objection in cycle.diagnosis.objections:
        for row in np.flatnonzero(objection.nodes).tolist():
            explained[names[row]].setdefault("plugin", objection.plugin)
            explained[names[row]].setdefault("reasons", []).append(objection.reason)
    rows = np.flatnonzero(cycle.feasible).tolist()
    weighted = {
        plugin: (np.broadcast_to(scores, len(names)) * weight).astype(np.int64).tolist()
        for plugin, weight, scores in (cycle.scores if rows else ())
    }
    for row in rows:
        scores = {plugin: each[row] for plugin, each in weighted.items() if each[row]}
        explained[names[row]] = {"score": sum(scores.values()), "scores": scores}
    return explained
