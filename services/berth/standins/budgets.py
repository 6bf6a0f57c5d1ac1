"""Keeps disruption budgets' status current, as the disruption controller does."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from berth.model.cluster import Reference
from berth.model.policy import BudgetSpec, BudgetStatus, PodDisruptionBudget
from berth.model.selectors import Selector, SelectorIndex, as_selector
from berth.model.state import PodChange, PodInfo
from berth.model.workloads import scaled
from berth.standins.families import Families
from berth.standins.outbox import Outbox
from berth.standins.pods import is_ready, owner_of
from berth.standins.workloads import Workloads

_WITHOUT_SCALE = ("DaemonSet", "Job", "Node")


@dataclass(eq=False)
class Watch:
    """A status that was recorded or given stands until the budget is `kept`."""

    key: str
    namespace: str
    selector: Selector
    kept: bool = False
    listed: bool = False
    pods: dict[str, PodInfo] = field(default_factory=dict)


class Budgets:
    def __init__(self, outbox: Outbox, families: Families, workloads: Workloads) -> None:
        self.watches: dict[str, Watch] = {}
        self._outbox = outbox
        self._cluster = outbox.cluster
        self._families = families
        self._workloads = workloads
        self._index_by_namespace: dict[str, SelectorIndex[Watch]] = {}
        self._stale: dict[Watch, None] = {}

    def applied(self, budget: PodDisruptionBudget, *, simulated: bool) -> None:
        selector, watch = as_selector(budget.spec.selector), self.watches.get(budget.key)
        if watch is None or watch.selector != selector:
            self.deleted(budget.key)
            watch = self.watches[budget.key] = Watch(budget.key, budget.metadata.namespace, selector)
            self._index_by_namespace.setdefault(watch.namespace, SelectorIndex()).add(watch, selector)
        watch.kept = simulated or budget.status is None
        self._stale[watch] = None

    def deleted(self, key: str) -> None:
        if watch := self.watches.pop(key, None):
            watch.kept = False
            self._index_by_namespace[watch.namespace].remove(watch, watch.selector)
            if not self._index_by_namespace[watch.namespace]:
                del self._index_by_namespace[watch.namespace]

    def pod_changed(self, change: PodChange) -> None:
        old, new = change.old, change.new
        if old and (new is None or new.shape is not old.shape):
            for watch in self._covering(old):
                watch.pods.pop(old.key, None)
                self._stale[watch] = None
        if new:
            for watch in self._covering(new):
                watch.pods[new.key] = new
                self._stale[watch] = None

    def touch(self, pod: PodInfo) -> None:
        """Something has happened to the pod that no recorded status knows of."""
        for watch in self._covering(pod):
            watch.kept = True
            self._stale[watch] = None

    def scale_changed(self, owner: Reference) -> None:
        for each in self._families.sets_of(owner[1]) if owner[0] == "Deployment" else (owner,):
            if pod := self._families.of(each).eldest:
                self._stale.update(dict.fromkeys(self._covering(pod)))

    def depend_on(self, pod: PodInfo) -> bool:
        return any(watch.kept for watch in self._covering(pod))

    def act(self, attend: Callable[[str], None]) -> None:
        """`attend` is told of the pods whose readiness has begun to matter."""
        stale = [watch for watch in self._stale if watch.kept]
        self._stale.clear()
        if not all(watch.listed for watch in stale):
            self._list_pods(attend)
        for watch in stale:
            budget = self._cluster.all(PodDisruptionBudget)[watch.key]
            if (status := self._status(budget.spec, watch.pods.values())) != budget.status:
                self._outbox.apply(replace(budget, status=status))

    def _list_pods(self, attend: Callable[[str], None]) -> None:
        """One pass serves every budget, and from then on changes keep the lists current."""
        for pod in self._cluster.pods.values():
            for watch in self._covering(pod):
                if not watch.listed:
                    watch.pods[pod.key] = pod
                    attend(pod.key)
        for watch in self.watches.values():
            watch.listed = True

    def _covering(self, pod: PodInfo) -> Iterator[Watch]:
        if index := self._index_by_namespace.get(pod.shape.namespace):
            labels = pod.shape.labels
            yield from (watch for watch in index.candidates(labels) if watch.selector.matches(labels))

    def _status(self, spec: BudgetSpec, pods: Collection[PodInfo]) -> BudgetStatus:
        if spec.max_unavailable is not None:
            expected = self._expected(pods)
            desired = max(expected - scaled(spec.max_unavailable, expected, round_up=True), 0)
        elif spec.min_available is not None:
            expected = len(pods) if isinstance(spec.min_available, int) else self._expected(pods)
            desired = scaled(spec.min_available, expected, round_up=True)
        else:
            expected = desired = 0
        healthy = sum(map(is_ready, pods))
        return BudgetStatus(max(healthy - desired, 0) if expected else 0, healthy, desired, expected)

    def _expected(self, pods: Collection[PodInfo]) -> int:
        """The replicas that the pods' controllers ask for. One that has no scale allows no disruption."""
        owners = {owner for pod in pods if (owner := owner_of(pod))}
        if any(kind in _WITHOUT_SCALE for kind, _ in owners):
            return 0
        return sum(map(self._scale_of, {self._scaled_by(owner) for owner in owners}))

    def _scaled_by(self, owner: Reference) -> Reference:
        key = self._families.deployment_of(owner)
        return ("Deployment", key) if key and self._cluster.find("Deployment", key) else owner

    def _scale_of(self, owner: Reference) -> int:
        if controller := self._workloads.controllers.get(owner):
            return controller.replicas
        recorded = self._cluster.objects.get(owner[0], {}).get(owner[1])
        replicas: int | None = getattr(getattr(recorded, "spec", None), "replicas", None)
        if replicas is not None:
            return replicas
        # The input lacks the controller, so its pods must tell. Only a StatefulSet waits to replace one.
        family = self._families.of(owner)
        return len(family.pods) if owner[0] == "StatefulSet" else family.active
