"""Ends the loop in which every replacement is evicted in its turn."""

from berth.model.cluster import Cluster, Reference
from berth.model.records import Record, Tick

ROUNDS = 5


class Patience:
    """An owner gets so many rounds of replacements within one instant, and after the input has ended."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._instant = cluster.time
        self.left: dict[Reference, int] = {}

    def spend(self, owner: Reference, pods: int) -> None:
        """One of the stand-ins' own pods has been evicted, from an owner that had so many."""
        self._instant = self._cluster.time
        self.left[owner] = self.left.get(owner, ROUNDS * pods) - 1

    def is_spent(self, owner: Reference) -> bool:
        return self.left.get(owner, 0) < 0

    def observe(self, record: Record) -> None:
        if self._cluster.time > self._instant:
            self._instant = self._cluster.time
            if not isinstance(record, Tick) or record.listening:
                self.left.clear()
