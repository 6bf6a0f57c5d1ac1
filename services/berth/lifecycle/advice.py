"""Taints that were only advised. The fold ignores them, so they are remembered here."""

from datetime import datetime

from berth.model.cluster import Cluster
from berth.model.fold.nodes import held_after
from berth.model.node import Taint
from berth.model.records import Tainted, Untainted
from berth.model.state import HeldTaint, NodeInfo


class Advice:
    """Lifecycle goes on as if its advice were taken, so it gives each piece once, and then what follows."""

    def __init__(self) -> None:
        # By node and identity. None stands for a taint that the node holds, and should not.
        self._advised: dict[str, dict[str, HeldTaint | None]] = {}

    def note(self, decision: Tainted | Untainted, now: datetime) -> None:
        if decision.advisory:
            held = held_after(decision, now) if isinstance(decision, Tainted) else None
            self._advised.setdefault(decision.node, {})[decision.taint.identity] = held
        elif advised := self._advised.get(decision.node):
            advised.pop(decision.taint.identity, None)

    def forget(self, name: str) -> None:
        self._advised.pop(name, None)

    def taints_of(self, node: NodeInfo) -> dict[str, HeldTaint]:
        """By identity. Advice to remove a taint lapses here, once the taint has gone."""
        taints = {held.taint.identity: held for held in node.held_taints}
        advised = self._advised.get(node.name, {})
        for identity, held in list(advised.items()):
            if held is not None:
                taints[identity] = held
            elif taints.pop(identity, None) is None:
                del advised[identity]
        return taints


def is_only_advised(cluster: Cluster, name: str, taint: Taint) -> bool:
    node = cluster.nodes.get(name)
    return node is None or all(held.taint.identity != taint.identity for held in node.held_taints)
