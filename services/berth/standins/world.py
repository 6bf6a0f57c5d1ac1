"""Tells each stand-in of the changes that concern it, and gathers what they do about them."""

from collections.abc import Sequence
from datetime import datetime

from berth.model.cluster import Cluster
from berth.model.events import Event
from berth.model.policy import PodDisruptionBudget
from berth.model.records import Applied, Deleted, Record
from berth.model.state import Change, NodeChange, NodeInfo, ObjectChange, PodChange, PodInfo
from berth.model.workloads import Workload
from berth.standins.budgets import Budgets
from berth.standins.families import Families
from berth.standins.kubelets import Kubelets, is_dead, is_out_of_service
from berth.standins.outbox import Outbox
from berth.standins.patience import Patience
from berth.standins.pods import is_simulated, owner_of
from berth.standins.replacements import Replacements
from berth.standins.volumes import Volumes
from berth.standins.workloads import Workloads


class StandIns:
    """Observing only takes notes. `events` acts on them, from the fold as it then stands.

    Without `follow` no decision will ever be seen, so nothing waits for a pod to start or stop.
    """

    def __init__(self, cluster: Cluster, follow: bool = True) -> None:
        self._cluster = cluster
        self._outbox = Outbox(cluster, follow=follow)
        self._families = Families(cluster)
        self._patience = Patience(cluster)
        self._workloads = Workloads(self._outbox, self._families, self._patience)
        self._replacements = Replacements(self._outbox, self._workloads, self._patience)
        self._budgets = Budgets(self._outbox, self._families, self._workloads)
        self._kubelets = Kubelets(self._outbox, self._is_watched)
        self._volumes = Volumes(self._outbox)
        self._take_stock()

    def observe(self, record: Record, changes: Sequence[Change]) -> None:
        simulated = recorded = False
        if type(record) is Applied or type(record) is Deleted:
            simulated = record.simulated
            recorded = not simulated
            self._outbox.observe(record)
        if self._patience.left:
            self._patience.observe(record)
        for change in changes:
            if type(change) is PodChange:
                self._pod_changed(change, simulated, recorded)
            elif isinstance(change, NodeChange):
                self._node_changed(change, recorded)
            elif isinstance(change, ObjectChange):
                self._object_changed(change, simulated)

    def events(self) -> list[Event]:
        """Nothing more is said until the last batch has shown in the journal, so nothing is said twice."""
        if self._outbox.awaits_journal or (self._outbox.follow and self._cluster.syncs):
            return []
        self._volumes.act()
        if self._outbox.follow:
            self._budgets.act(self._kubelets.attend)
            self._kubelets.act()
        self._replacements.act()
        self._workloads.act()
        return self._outbox.take()

    def next_due(self) -> datetime | None:
        return self._kubelets.next_due()

    def next_routine(self) -> datetime | None:
        return None

    def _take_stock(self) -> None:
        pods = self._cluster.pods.values()
        for pod in pods:
            self._pod_changed(PodChange(None, pod), simulated=False, recorded=False)
        for kind, key in self._cluster.applied_seqs:
            self._object_changed(ObjectChange(None, self._cluster.find(kind, key)), simulated=False)
        for pod in pods:
            if pod.evicted_at or is_simulated(pod.pod):
                self._budgets.touch(pod)

    def _pod_changed(self, change: PodChange, simulated: bool, recorded: bool) -> None:
        old, new = change.old, change.new
        pod = new or old
        assert pod is not None
        if pod.shape.spec.volumes:
            self._volumes.pod_changed(change, simulated=simulated)
        if pod.shape.controller or (old and old.shape.controller):
            self._owned_pod_changed(change, pod)
        elif not (
            pod.evicted_at
            or self._budgets.watches
            or pod.pod.metadata.annotations
            or self._cluster.config.descheduler
        ):
            return
        if self._budgets.watches:
            self._budgets.pod_changed(change)
            if simulated or (pod.evicted_at and not recorded):
                self._budgets.touch(pod)
        # What a recording says of a pod's readiness is the last word, until its node next changes.
        if new is None or (recorded and not new.terminating and new.pod.status.condition("Ready")):
            self._kubelets.leave(pod.key)
        elif new.node or new.terminating:
            self._kubelets.attend(pod.key)

    def _owned_pod_changed(self, change: PodChange, pod: PodInfo) -> None:
        just_evicted = pod.evicted_seq == self._cluster.seq
        for owner in self._families.pod_changed(change):
            self._workloads.pod_changed(owner, pod)
            if just_evicted and is_simulated(pod.pod):
                self._patience.spend(owner, self._families.of(owner).active + 1)
            self._families.forget_if_empty(owner)
        self._replacements.pod_changed(change)

    def _node_changed(self, change: NodeChange, recorded: bool) -> None:
        old, new, name = change.old, change.new, change.subject.name
        if old is None or new is None or old.spec_seq != new.spec_seq:
            self._workloads.node_changed(name)
            self._replacements.node_changed(name)
            self._volumes.supply_changed()
        if old is None and not recorded:
            self._replacements.node_added(name)
        if (pods := self._cluster.on(name).pods) and _health(old) != _health(new):
            for pod in pods.values():
                self._kubelets.attend(pod.key)
                if not recorded:
                    self._budgets.touch(pod)

    def _object_changed(self, change: ObjectChange, simulated: bool) -> None:
        subject = change.subject
        if isinstance(subject, Workload):
            self._workload_changed(change, subject, simulated)
        elif not isinstance(subject, PodDisruptionBudget):
            self._volumes.object_changed(change)
        elif change.new is None:
            self._budgets.deleted(subject.key)
        else:
            self._budgets.applied(subject, simulated=simulated)

    def _workload_changed(self, change: ObjectChange, workload: Workload, simulated: bool) -> None:
        reference = (workload.kind, workload.key)
        self._budgets.scale_changed(reference)
        if change.new is None:
            self._workloads.deleted(workload, simulated=simulated)
            self._replacements.owner_deleted(reference)
            return
        was_run = reference in self._workloads.controllers
        self._workloads.applied(change.old, workload, simulated=simulated)
        if not was_run and reference in self._workloads.controllers:
            for key in self._families.of(reference).pods:
                self._kubelets.attend(key)

    def _is_watched(self, pod: PodInfo) -> bool:
        return (
            is_simulated(pod.pod)
            or self._cluster.config.descheduler is not None
            or owner_of(pod) in self._workloads.controllers
            or self._budgets.depend_on(pod)
        )


def _health(node: NodeInfo | None) -> tuple[bool, bool] | None:
    return (is_dead(node), is_out_of_service(node)) if node else None
