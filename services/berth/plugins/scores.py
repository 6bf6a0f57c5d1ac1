"""Scaling scores, and choosing among equals."""

import hashlib
import math

import numpy as np

from berth.engine.arrays import Mask, Numbers
from berth.engine.view import Nodes
from berth.model.state import PodInfo

MAX_SCORE = 100


def extremes(values: Numbers, among: Mask) -> tuple[float, float]:
    """The least and the greatest. This is several times quicker than `values[among].min()`."""
    chosen = values.take(among.nonzero()[0])
    return chosen.item(chosen.argmin()), chosen.item(chosen.argmax())


def greatest(values: Numbers, among: Mask) -> float:
    top = values.argmax()
    return values.item(top) if among[top] else extremes(values, among)[1]


def normalised(raw: Numbers, feasible: Mask) -> Numbers:
    """Scale numbers that are not negative so that the highest among the feasible nodes is 100."""
    highest = greatest(raw, feasible)
    scores = raw * 100.0
    scores /= highest or math.inf
    return np.floor(scores, out=scores)


def break_tie(pod: PodInfo, nodes: Nodes, tied: Mask) -> int:
    """A hash of the pod's name picks among the tied rows in name order, the same on every run."""
    order = nodes.placements.nodes.name_order()
    [places] = tied.take(order).nonzero()
    draw = int.from_bytes(hashlib.blake2b(pod.key.encode(), digest_size=8).digest())
    return int(order[places[draw % len(places)]])
