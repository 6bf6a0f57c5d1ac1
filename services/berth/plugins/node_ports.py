from collections.abc import Hashable, Iterator

from berth.engine.view import Nodes
from berth.model.cluster import Cluster
from berth.model.shape import ANY_ADDRESS
from berth.model.state import Change, PodInfo
from berth.plugins.departures import departed
from berth.plugins.interface import BuiltIn, Check

REASON = "node(s) didn't have free ports for the requested pod ports"


class NodePorts(BuiltIn):
    """No two pods on a node listen on one host port."""

    def filter(self, pod: PodInfo, nodes: Nodes) -> Iterator[Check]:
        for protocol, port, address in pod.shape.host_ports:
            for listeners in nodes.tagged(_listeners, [(protocol, port)]):
                if address == listeners.tag or ANY_ADDRESS in (address, listeners.tag):
                    yield Check(nodes.count(listeners) == 0, REASON, preemption_helps=True)

    def watches(self, pod: PodInfo) -> list[Hashable]:
        return [(protocol, port) for protocol, port, _ in pod.shape.host_ports]

    def topics(self, change: Change) -> list[Hashable]:
        return self.watches(gone) if (gone := departed(change)) else []

    def could_help(self, pod: PodInfo, change: Change) -> bool:
        return not set(self.watches(pod)).isdisjoint(self.topics(change))


def _listeners(pod: PodInfo, _: Cluster) -> list[tuple[Hashable, Hashable]]:
    return [((protocol, port), address) for protocol, port, address in pod.shape.host_ports]
