"""Gives each manifest a controller, and runs those that have something to do."""

from typing import Any

from berth.model.cluster import Reference
from berth.model.errors import BadInputError
from berth.model.meta import Object
from berth.model.state import PodInfo
from berth.model.workloads import MAX_REPLICAS, Workload
from berth.standins.controllers import CONTROLLERS
from berth.standins.controllers.base import Controller
from berth.standins.controllers.daemon_set import DaemonSetController
from berth.standins.families import Families
from berth.standins.outbox import Outbox
from berth.standins.patience import Patience
from berth.standins.pods import is_simulated


class Workloads:
    def __init__(self, outbox: Outbox, families: Families, patience: Patience) -> None:
        self.controllers: dict[Reference, Controller[Any]] = {}
        self._outbox = outbox
        self._cluster = outbox.cluster
        self._families = families
        self._patience = patience
        self._daemon_sets: dict[Reference, DaemonSetController] = {}
        self._unsynced: dict[Reference, None] = {}
        self._orphans: list[Object] = []
        self._pods_asked = 0

    def applied(self, old: Object | None, new: Workload, *, simulated: bool) -> None:
        reference = (new.kind, new.key)
        self._families.link(reference)
        self._wake_deployment(reference)
        controller = self._remove(reference)
        if new.metadata.uid and not simulated and not is_simulated(new):
            return
        if controller:
            controller.edit(new)
        else:
            controller = CONTROLLERS[new.kind](new, old, self._outbox, self._families)
            for pod in controller.family.pods.values():
                controller.notice(pod)
        self.controllers[reference] = controller
        self._unsynced[reference] = None
        self._pods_asked += self._asks(controller)
        if isinstance(controller, DaemonSetController):
            self._daemon_sets[reference] = controller

    def deleted(self, old: Workload, *, simulated: bool) -> None:
        """A recording shows for itself what became of a workload's pods, except those that it never had."""
        reference = (old.kind, old.key)
        ours = self._remove(reference) is not None or simulated
        owned: list[Object] = [pod.pod for pod in self._families.of(reference).pods.values()]
        if old.kind == "Deployment":
            owned += filter(None, (self._cluster.find(*each) for each in self._families.sets_of(old.key)))
        self._orphans += owned if ours else filter(is_simulated, owned)
        self._wake_deployment(reference)
        self._families.link(reference)

    def pod_changed(self, owner: Reference, pod: PodInfo) -> None:
        if controller := self.controllers.get(owner):
            controller.notice(pod)
            self._unsynced[owner] = None
        self._wake_deployment(owner)

    def node_changed(self, node: str) -> None:
        for reference, controller in self._daemon_sets.items():
            controller.notice_node(node)
            self._unsynced[reference] = None

    def act(self) -> None:
        asked = self._pods_asked + len(self._daemon_sets) * len(self._cluster.nodes)
        if asked > MAX_REPLICAS:
            raise BadInputError(
                f"the manifests ask for {asked:,} pods in all, past the limit of {MAX_REPLICAS:,}"
            )
        self._collect_orphans()
        for reference in list(self._unsynced):
            if not self._patience.is_spent(reference):
                del self._unsynced[reference]
                self.controllers[reference].sync()

    def _collect_orphans(self) -> None:
        for orphan in self._orphans:
            held = self._cluster.find(orphan.kind, orphan.key)
            if held is None or held.metadata.uid != orphan.metadata.uid:
                continue
            if held.kind == "Pod":
                self._outbox.terminate(self._cluster.pods[held.key])
            else:
                self._outbox.delete(held)
        self._orphans.clear()

    def _remove(self, reference: Reference) -> Controller[Any] | None:
        self._daemon_sets.pop(reference, None)
        self._unsynced.pop(reference, None)
        controller = self.controllers.pop(reference, None)
        self._pods_asked -= self._asks(controller) if controller else 0
        return controller

    def _wake_deployment(self, replica_set: Reference) -> None:
        key = self._families.deployment_of(replica_set)
        if key and ("Deployment", key) in self.controllers:
            self._unsynced["Deployment", key] = None

    @staticmethod
    def _asks(controller: Controller[Any]) -> int:
        """A Deployment's ReplicaSets are counted with it, and DaemonSets by the nodes."""
        counted_elsewhere = isinstance(controller, DaemonSetController) or (
            controller.workload.kind == "ReplicaSet" and is_simulated(controller.workload)
        )
        return 0 if counted_elsewhere else controller.replicas
