"""Starts and stops pods as their kubelets would, and does neither on a dead node."""

import heapq
from collections.abc import Callable
from datetime import datetime, timedelta

from msgspec.structs import replace

from berth.model.node import OUT_OF_SERVICE
from berth.model.pod import PodCondition
from berth.model.state import NodeInfo, PodInfo
from berth.standins.outbox import Outbox, grace_of
from berth.standins.pods import is_ready, is_simulated

_NODE_IS_DEAD = "NodeNotReady"


def is_dead(node: NodeInfo) -> bool:
    """A node written by hand may have no conditions at all. It takes pods, so it runs them."""
    return node.ready not in ("True", None)


def is_out_of_service(node: NodeInfo) -> bool:
    return is_dead(node) and any(taint.key == OUT_OF_SERVICE for taint in node.taints)


class Kubelets:
    """`is_watched` says whether anything depends on a pod's readiness."""

    def __init__(self, outbox: Outbox, is_watched: Callable[[PodInfo], bool]) -> None:
        self._outbox = outbox
        self._cluster = outbox.cluster
        self._is_watched = is_watched
        self._unvisited: dict[str, None] = {}
        self._due_by_key: dict[str, datetime] = {}
        self._alarms: list[tuple[datetime, str]] = []

    def attend(self, key: str) -> None:
        self._due_by_key.pop(key, None)
        self._unvisited[key] = None

    def leave(self, key: str) -> None:
        self._due_by_key.pop(key, None)
        self._unvisited.pop(key, None)

    def next_due(self) -> datetime | None:
        while self._alarms and self._due_by_key.get(self._alarms[0][1]) != self._alarms[0][0]:
            heapq.heappop(self._alarms)
        return self._alarms[0][0] if self._alarms else None

    def act(self) -> None:
        while (due := self.next_due()) and due <= self._cluster.time:
            self.attend(self._alarms[0][1])
        unvisited, self._unvisited = self._unvisited, {}
        for key in unvisited:
            if pod := self._cluster.pods.get(key):
                self._visit(pod, self._cluster.nodes.get(pod.node))

    def _visit(self, pod: PodInfo, node: NodeInfo | None) -> None:
        if pod.evicted_at:
            self._stop(pod, node, pod.evicted_at + grace_of(pod))
        elif deadline := pod.pod.metadata.deletion_timestamp:
            # A recording shows for itself when its terminating pods go.
            if is_simulated(pod.pod):
                self._stop(pod, node, deadline)
        elif node and pod.standing == "placed" and self._is_watched(pod):
            self._run(pod, node)

    def _stop(self, pod: PodInfo, node: NodeInfo | None, deadline: datetime) -> None:
        needs_no_kubelet = node is None or pod.standing != "placed" or is_out_of_service(node)
        if needs_no_kubelet or (node and not is_dead(node) and self._has_come(deadline, pod)):
            self._outbox.delete(pod.pod)

    def _run(self, pod: PodInfo, node: NodeInfo) -> None:
        """A pod that is recorded as not ready has its reasons, and stays so."""
        condition = pod.pod.status.condition("Ready")
        if is_dead(node):
            if is_ready(pod):
                self._report(pod, "False", _NODE_IS_DEAD)
        elif condition and condition.reason == _NODE_IS_DEAD:
            self._report(pod, "True")
        elif condition is None and pod.placed_at and not is_ready(pod):
            delay = timedelta(seconds=self._cluster.config.settings.pod_ready_seconds)
            if self._has_come(pod.placed_at + delay, pod):
                self._report(pod, "True")

    def _has_come(self, due: datetime, pod: PodInfo) -> bool:
        """If not, the pod is visited again then."""
        if due > self._cluster.time:
            self._due_by_key[pod.key] = due
            heapq.heappush(self._alarms, (due, pod.key))
        return due <= self._cluster.time

    def _report(self, pod: PodInfo, ready: str, reason: str = "") -> None:
        status = pod.pod.status
        others = (each for each in status.conditions if each.type != "Ready")
        conditions = (*others, PodCondition("Ready", ready, reason, last_transition_time=self._cluster.time))
        status = replace(
            status, phase="Running", start_time=status.start_time or pod.placed_at, conditions=conditions
        )
        self._outbox.apply(replace(pod.pod, status=status))
