"""When each pod must leave its node: a toleration has run out, or the node is gone."""

from datetime import datetime, timedelta
from typing import NamedTuple

from berth.lifecycle.advice import is_only_advised
from berth.lifecycle.timers import Timers
from berth.model.cluster import Cluster
from berth.model.fold.nodes import OPPOSITE
from berth.model.node import Taint
from berth.model.records import Evicted
from berth.model.state import HeldTaint, PodChange, PodInfo

# The reasons that Kubernetes gives in a pod's DisruptionTarget condition.
BY_TAINT = "DeletionByTaintManager"
BY_NODE_DELETION = "DeletionByPodGC"

# A node that registers again in this time keeps its pods.
QUARANTINE = timedelta(seconds=40)
FOREVER_SECONDS = 200 * 365 * 24 * 3600


class Threat(NamedTuple):
    """Why a node's pods may have to leave: its `NoExecute` taints, or its deletion."""

    taints: tuple[HeldTaint, ...]
    silent: bool
    deleted_at: datetime | None
    advised_pods: set[str]


class Evictions:
    def __init__(self, cluster: Cluster) -> None:
        self.threats: dict[str, Threat] = {}
        self.retries = Timers()
        self.timers = Timers()
        self._cluster = cluster
        self._unanswered: set[str] = set()

    def threaten(self, node: str, taints: tuple[HeldTaint, ...], *, silent: bool = False) -> None:
        old = self.threats.pop(node, None)
        deleted_at = self._cluster.orphaned_at.get(node) if node in self._cluster.occupancy else None
        new = None
        if taints or deleted_at:
            new = self.threats[node] = Threat(taints, silent, deleted_at, old.advised_pods if old else set())
        if new != old:
            for key in self._cluster.on(node).pods:
                self.review(key)

    def pod_changed(self, change: PodChange) -> None:
        old, new = change.old, change.new
        if new is not None and new.node in self.threats:
            self.review(new.key)
        if old is not None and old.node in self.threats and old.key not in self._cluster.on(old.node).pods:
            self.review(old.key)
            self.threats[old.node].advised_pods.discard(old.uid)
            if old.node not in self._cluster.nodes and old.node not in self._cluster.occupancy:
                del self.threats[old.node]

    def review(self, key: str) -> None:
        pod = self._cluster.pods.get(key)
        if pod and self._may_evict(pod) and (due := self._earliest(pod)):
            self.timers.set(key, due[0])
        else:
            self.timers.cancel(key)

    def take_due(self, now: datetime) -> Evicted | None:
        if (key := self.timers.pop_due(now)) is None:
            return None
        pod = self._cluster.pods[key]
        self._unanswered.add(pod.uid)
        due = self._earliest(pod)
        assert due is not None
        if (taint := due[1]) is None:
            return Evicted(key, pod.uid, pod.node, BY_NODE_DELETION, "its node no longer exists")
        seconds = _seconds_tolerated(pod, taint)
        return Evicted(
            key,
            pod.uid,
            pod.node,
            BY_TAINT,
            f"it tolerates {taint.identity} for {seconds} s"
            if seconds
            else f"it does not tolerate {taint.identity}",
            silence=self.threats[pod.node].silent and taint.identity in OPPOSITE,
            advisory=is_only_advised(self._cluster, pod.node, taint),
        )

    def accepted(self, eviction: Evicted) -> None:
        self._unanswered.discard(eviction.uid)
        if eviction.advisory and (threat := self.threats.get(eviction.node)):
            threat.advised_pods.add(eviction.uid)
            self.review(eviction.pod)

    def refused(self, eviction: Evicted, retry_at: datetime) -> None:
        self._unanswered.discard(eviction.uid)
        self.retry(eviction.pod, retry_at)

    def retry(self, key: str, retry_at: datetime) -> None:
        self.retries.set(key, retry_at)
        self.timers.cancel(key)

    def _may_evict(self, pod: PodInfo) -> bool:
        return (
            pod.node in self.threats
            and pod.standing == "placed"
            and not pod.terminating
            and pod.uid not in self._unanswered
            and pod.key not in self.retries.due_at
        )

    def _earliest(self, pod: PodInfo) -> tuple[datetime, Taint | None] | None:
        """The pod's deadline, and the taint that sets it. After advice, only a real cause counts."""
        threat = self.threats[pod.node]
        advised = pod.uid in threat.advised_pods
        if advised and self._cluster.config.only_advises("Evicted", "lifecycle"):
            return None
        if threat.deleted_at:
            return threat.deleted_at + QUARANTINE, None
        deadlines = [
            (due, held.taint)
            for held in threat.taints
            if not (advised and is_only_advised(self._cluster, pod.node, held.taint))
            if (due := _deadline(pod, held))
        ]
        return min(deadlines, key=lambda each: each[0], default=None)


def _deadline(pod: PodInfo, held: HeldTaint) -> datetime | None:
    """Each taint has its own timer, which starts when the taint and the pod met."""
    seconds = _seconds_tolerated(pod, held.taint)
    if seconds is None:
        return None
    since = held.since
    if held.swapped_at and _seconds_tolerated(pod, OPPOSITE[held.taint.identity]) is None:
        since = held.swapped_at  # No timer was running, so there is none to carry over.
    return max(since, pod.placed_at or since) + timedelta(seconds=seconds)


def _seconds_tolerated(pod: PodInfo, taint: Taint) -> int | None:
    """None is forever. As upstream, the first toleration that matches decides, not the longest."""
    for toleration in pod.shape.spec.tolerations:
        if toleration.tolerates(taint):
            seconds = toleration.toleration_seconds
            return None if seconds is None or seconds > FOREVER_SECONDS else max(seconds, 0)
    return 0
