"""Wakes a parked pod when a change could help it, so that when all is quiet no parked pod fits anywhere."""

from collections import deque
from collections.abc import Sequence
from datetime import timedelta
from itertools import takewhile

from msgspec.structs import replace

from berth.hints.cohort import Cohort
from berth.hints.doors import door_of
from berth.hints.openings import openings_in
from berth.hints.waitlist import Waitlist, could_help
from berth.model import records
from berth.model.cluster import Cluster
from berth.model.records import Decision, Record, Requeued
from berth.model.service import Service
from berth.model.state import Change, NodeChange, PodChange, PodInfo
from berth.plugins.default_preemption import DefaultPreemption
from berth.plugins.departures import is_own, on_nodes
from berth.plugins.interface import Handle
from berth.plugins.profile import build_profiles
from berth.plugins.trial import Trial

WINDOW_CHANGES = 1024

# What `Requeued` names as its plugin when no plugin was asked.
UNASKED = "Unasked"
POD_CHANGED = "PodChanged"
SWEEP = "Sweep"


class Hints(Service):
    name = "hints"

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._profiles = build_profiles(cluster.config.scheduler, Handle(cluster))
        self._waitlist = Waitlist(cluster)
        self._requeues: deque[tuple[int, Requeued]] = deque()
        # Recent changes that the scheduler may not have seen, and the `seq` before which they are forgotten.
        self._window: deque[tuple[int, Change]] = deque()
        self._window_start = cluster.seq
        self._swept_at = cluster.time
        for pod in cluster.pods.values():
            if pod.standing == "parked":
                self._wake(pod.key, UNASKED, cluster.seq)

    def observe(self, record: Record, changes: Sequence[Change]) -> None:
        for change in changes:
            if isinstance(change, PodChange) and change.subject.key in self._waitlist.cohort_of:
                self._follow_parked(record, change)
            if _matters_to_others(change):
                self._weigh(record, change)
        if type(record) is records.Unschedulable or type(record) is records.Gated:
            self._park(self.cluster.pods[record.pod], record.basis)
        elif type(record) is records.Nominated and not record.advisory:
            self._check_victims_remain(record)
        elif type(record) is records.Tick:
            self._sweep_if_due()

    def decide(self) -> Sequence[Decision]:
        while self._requeues:
            parked_seq, requeue = self._requeues.popleft()
            pod = self.cluster.pods.get(requeue.pod)
            if pod and pod.standing == "parked" and pod.setback and pod.setback.seq == parked_seq:
                return (requeue,)
        return ()

    def _park(self, pod: PodInfo, basis: int) -> None:
        """The verdict lands after its basis, so the changes in between are weighed now."""
        if basis < self._window_start:
            self._wake(pod.key, UNASKED, self._window_start)
            return
        cohort = self._waitlist.add(pod, self._profiles[pod.shape.scheduler_name])
        for seq, change in takewhile(lambda entry: entry[0] > basis, reversed(self._window)):
            if _reckons_with(pod, change) and (plugin := self._missed(pod, cohort, change)):
                self._wake(pod.key, plugin, seq)
                return

    def _missed(self, pod: PodInfo, cohort: Cohort, change: Change) -> str | None:
        if isinstance(change, NodeChange) and change.new is None and change.subject.name == pod.nominated:
            return DefaultPreemption.name
        for plugin in cohort.rejecters:
            if could_help(plugin, pod, change):
                return plugin.name
        if pod.nominated in _of_concern_to_nominees(change):
            return DefaultPreemption.name
        for opening in openings_in(change) if cohort.seeks_node else ():
            if opening.admits(cohort, self.cluster):
                return opening.plugin(cohort)
        return None

    def _weigh(self, record: Record, change: Change) -> None:
        if self._waitlist.cohort_of:
            woken = {
                key: plugin for cohort, plugin in self._waitlist.helped_by(change) for key in cohort.pods
            }
            for node in _of_concern_to_nominees(change) if self.cluster.nominees else ():
                woken = dict.fromkeys(self.cluster.nominees.get(node, ()), DefaultPreemption.name) | woken
            for key in sorted(woken.keys() & self._waitlist.cohort_of.keys()):
                if _reckons_with(self.cluster.pods[key], change):
                    self._wake(key, woken[key], record.seq)
        if not _was_assumed(record):
            self._window.append((record.seq, change))
            if len(self._window) > WINDOW_CHANGES:
                self._window_start = self._window.popleft()[0]

    def _follow_parked(self, record: Record, change: PodChange) -> None:
        old, new = change.old, change.new
        assert old is not None
        cohort = self._waitlist.cohort_of[old.key]
        if new is None or new.standing != "parked":
            self._waitlist.discard(old.key)
        elif old.nominated and not new.nominated:
            self._wake(old.key, DefaultPreemption.name, record.seq)
        elif old.spec_seq != new.spec_seq:
            self._waitlist.discard(old.key)
            if plugin := self._helped_itself(old, new, cohort):
                self._wake(old.key, plugin, record.seq)
            else:
                self._waitlist.add(new, self._profiles[new.shape.scheduler_name])

    def _helped_itself(self, old: PodInfo, new: PodInfo, cohort: Cohort) -> str | None:
        """Kubernetes lets a pending pod change little but labels and tolerations. For the rest, try again."""
        before, after = (replace(pod.shape.spec, tolerations=()) for pod in (old, new))
        if before != after or old.shape.controller != new.shape.controller:
            return cohort.rejecters[0].name if cohort.rejecters else POD_CHANGED
        for plugin in cohort.rejecters:
            if could_help(plugin, new, PodChange(old, new)):
                return plugin.name
        door = door_of(new, self._profiles[new.shape.scheduler_name])
        if door == cohort.door:
            return None
        opened = (cohort.door.shut_by(node) for node in self.cluster.nodes.values() if not door.shut_by(node))
        return min(filter(None, opened), default=None if cohort.seeks_node else POD_CHANGED)

    def _check_victims_remain(self, nomination: records.Nominated) -> None:
        """Victims that were already terminating may have gone since the basis, with no change to follow."""
        pod = self.cluster.pods[nomination.pod]
        if pod.key in self._waitlist.cohort_of:
            self._waitlist.discard(pod.key)
            self._park(pod, nomination.basis)

    def _sweep_if_due(self) -> None:
        """A safety net. A pod that it finds lost its wake-up, or waits on something outside berth."""
        interval = timedelta(seconds=self.cluster.config.settings.sweep_seconds)
        if not interval or self.cluster.time < self._swept_at + interval or self.cluster.syncs:
            return
        self._swept_at = self.cluster.time
        cohorts = dict.fromkeys(self._waitlist.cohort_of.values())
        trial = Trial(self.cluster) if cohorts else None
        fitting = [key for cohort in cohorts if trial and trial.would_bind(cohort.pod) for key in cohort.pods]
        for key in sorted(fitting):
            self._wake(key, SWEEP, self.cluster.seq)

    def _wake(self, key: str, plugin: str, cause: int) -> None:
        pod = self.cluster.pods[key]
        assert pod.setback is not None
        self._waitlist.discard(key)
        self._requeues.append((pod.setback.seq, Requeued(key, pod.uid, plugin, cause)))


def _reckons_with(pod: PodInfo, change: Change) -> bool:
    """No filter counts the pod itself or a lesser nominee, so neither has news for it."""
    if not isinstance(change, PodChange):
        return True
    return not is_own(pod, change) and any(
        other.holds_room or other.shape.priority >= pod.shape.priority for other in on_nodes(change)
    )


def _of_concern_to_nominees(change: Change) -> list[str]:
    """The room that a nominee waits for is held in its own name, so it looks taken to the index."""
    if (
        isinstance(change, PodChange)
        and change.old
        and change.new
        and change.old.preempted > change.new.preempted
    ):
        return [change.old.node]  # A victim's eviction was undone, so it will not be leaving.
    return [opening.node for opening in openings_in(change)]


def _matters_to_others(change: Change) -> bool:
    """Pending pods and status updates do not."""
    if isinstance(change, PodChange):
        return _presence(change.old) != _presence(change.new)
    if isinstance(change, NodeChange) and change.old and change.new:
        return (change.old.spec_seq, change.old.allocatable) != (change.new.spec_seq, change.new.allocatable)
    return True


def _presence(pod: PodInfo | None) -> object:
    return (pod.counts_on, pod.holds_room, pod.shape, pod.terminating) if pod and pod.counts_on else None


def _was_assumed(record: Record) -> bool:
    """The scheduler reckons with its own decisions from the moment it makes them."""
    return (
        isinstance(record, records.BaseDecision)
        and record.service == "scheduler"
        and not records.ends_reservation(record)
    )
