import numpy as np

from berth.engine.arrays import Mask, Numbers, Rows
from berth.engine.view import Nodes
from berth.model.state import PodInfo
from berth.plugins.allocation import CPU_AND_MEMORY, ResourceWeight, counted
from berth.plugins.interface import Arguments, BuiltIn


class NodeResourcesBalancedAllocation(BuiltIn):
    """Favours the node whose resources would be used most evenly."""

    class Args(Arguments, frozen=True):
        resources: tuple[ResourceWeight, ...] = CPU_AND_MEMORY

    args: Args

    def score(self, pod: PodInfo, nodes: Nodes, feasible: Mask) -> Numbers | int:
        resources = counted(self.args.resources, pod.shape.requests)
        if not any(amount for _, amount, _ in resources):
            return 0

        names = tuple(resource for resource, _, _ in resources)
        is_pair = len(names) == 2 and nodes.cached(
            (self.name, names), lambda: all(nodes.allocatable(resource).all() for resource in names)
        )

        def balance(rows: Rows) -> Numbers:
            shares = [_share(nodes, resource, amount, rows) for resource, amount, _ in resources]
            if is_pair:
                deviation = abs(shares[0] - shares[1])
                deviation *= 0.5
            else:
                offered = np.array([nodes.allocatable(resource)[rows] > 0 for resource in names])
                deviation = _deviation(np.array(shares) * offered, offered)
            deviation -= 1.0
            deviation *= -100.0
            scores: Numbers = np.floor(deviation)
            return scores

        return nodes.tracked((self.name, resources), balance)


def _share(nodes: Nodes, resource: str, amount: float, rows: Rows) -> Numbers:
    capacity = nodes.divisor(resource)[rows]
    share: Numbers = np.minimum(nodes.requested(resource)[rows] + amount, capacity)
    share /= capacity
    return share


def _deviation(shares: Numbers, offered: Mask) -> Numbers:
    """The standard deviation down each column, over the resources that the node has."""
    count = offered.sum(axis=0)
    divisor = np.maximum(count, 1)
    spread = np.sqrt((((shares - shares.sum(axis=0) / divisor) * offered) ** 2).sum(axis=0) / divisor)
    # For two values kube-scheduler takes half their difference, which rounds differently.
    half_range = (shares.max(axis=0) - np.where(offered, shares, 1).min(axis=0)) / 2
    deviation: Numbers = np.where(count == 2, half_range, spread)
    return deviation
