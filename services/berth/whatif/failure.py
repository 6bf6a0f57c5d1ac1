"""Nodes that die, and the time until each workload has its replicas placed again."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

from berth.model.cluster import Cluster, Reference
from berth.model.state import Change, PodChange
from berth.whatif.census import TIED_TO_NODES, census, dead_nodes, workload_of
from berth.whatif.outcomes import FailureOutcome


class Failure:
    def __init__(self, cluster: Cluster, nodes: Sequence[str]) -> None:
        self.nodes = dict.fromkeys(nodes)
        self.recovery_seconds: dict[Reference, float] = {}
        self._cluster, self._failed_at = cluster, cluster.time
        grace = cluster.config.settings.lifecycle.node_monitor_grace_period_seconds
        self.noticed_at = cluster.time + timedelta(seconds=grace)
        self._dead = dead_nodes(cluster) | self.nodes.keys()
        # For each workload that has yet to recover, how many replicas it is short of what it had.
        self._short = Counter(
            workload
            for workload, replicas in census(cluster).items()
            for pod in replicas.serving
            if pod.node in self.nodes and workload[0] not in TIED_TO_NODES
        )
        self._pods = self._short.total()

    def observe(self, changes: Sequence[Change]) -> None:
        for change in changes:
            if (
                type(change) is PodChange
                and (workload := workload_of(self._cluster, change.subject)) in self._short
            ):
                before, after = (
                    bool(pod and pod.holds_room and not pod.terminating and pod.node not in self._dead)
                    for pod in (change.old, change.new)
                )
                self._short[workload] += before - after
                if not self._short[workload]:
                    del self._short[workload]
                    self.recovery_seconds[workload] = (self._cluster.time - self._failed_at).total_seconds()

    def outcome(self) -> FailureOutcome:
        seconds = None if self._short else max(self.recovery_seconds.values(), default=0)
        return FailureOutcome(tuple(self.nodes), self._pods, seconds, tuple(map(" ".join, self._short)))
