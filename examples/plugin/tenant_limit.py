"""An example plugin: few tenants share a node, and cheap nodes come first."""

from berth.plugins import (
    Arguments,
    Change,
    Mask,
    NodeInfo,
    Nodes,
    Numbers,
    Plugin,
    PodChange,
    PodInfo,
    Rejection,
    normalised,
)


class TenantLimit(Plugin):
    class Args(Arguments, frozen=True):
        max_tenants: int = 2
        price_label: str = "example.test/cents-per-hour"

    args: Args

    def filter_node(self, pod: PodInfo, node: NodeInfo, neighbours: list[PodInfo]) -> Rejection | None:
        """Written for one node. A tenant is a namespace."""
        tenants = {each.pod.metadata.namespace for each in (pod, *neighbours)}
        if len(tenants) > self.args.max_tenants:
            return Rejection("node(s) had too many tenants", preemption_helps=True)
        return None

    def score(self, pod: PodInfo, nodes: Nodes, feasible: Mask) -> Numbers:
        """Written for arrays."""
        prices = nodes.label(self.args.price_label).measure(lambda cents: float(cents or 0))
        return 100 - normalised(prices, feasible)

    def could_help(self, pod: PodInfo, change: Change) -> bool:
        """Only a pod that was on a node can take a tenant with it."""
        return isinstance(change, PodChange) and change.old is not None and bool(change.old.counts_on)
