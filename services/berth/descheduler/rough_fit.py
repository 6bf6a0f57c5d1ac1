"""The descheduler's own guess at where a pod fits. Two strategies make it even without `nodeFit`."""

from functools import cache

import numpy as np

from berth.descheduler.cycle import Turn
from berth.descheduler.pods import by_selector, selects, shunned_by
from berth.engine.arrays import Mask
from berth.model.state import PodInfo


class RoughFit:
    """It weighs selectors, taints, cordons, requests, and the pod's own anti-affinity within one node."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._open = turn.scope & ~turn.fleet.cordoned
        self._shunned_by = cache(shunned_by)
        selectors = (selector for pod in turn.pods for selector, _ in self._shunned_by(pod.shape))
        self._nodes_of = {
            selector: turn.fleet.rows_under(pods)
            for selector, pods in by_selector(turn.pods, selectors).items()
        }

    def nodes_for(self, pod: PodInfo) -> Mask:
        turn, own = self._turn, self._turn.row_of(pod)
        fits = np.ones(len(turn.fleet), np.bool_)
        for resource, amount in pod.shape.requests.items():
            fits &= turn.requested(resource) + amount <= turn.fleet.allocatable(resource)
        fits[own] = True
        for selector, _ in self._shunned_by(pod.shape):
            others = np.bincount(self._nodes_of[selector], minlength=len(turn.fleet))
            others[own] -= selects(selector, pod)
            fits &= others == 0
        return fits & self._open & turn.fleet.eligible(pod.shape)
