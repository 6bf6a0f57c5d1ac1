"""Which pods each controller owns, and which ReplicaSets each Deployment."""

from collections.abc import Iterable

from msgspec import Struct

from berth.model.cluster import Cluster, Reference
from berth.model.state import PodChange, PodInfo
from berth.model.workloads import ReplicaSet
from berth.standins.pods import POD_TEMPLATE_HASH, is_active, is_ready, owner_of


class Family(Struct, gc=False):
    """`pods` is in order of arrival. `active` counts those that are neither terminating nor finished."""

    pods: dict[str, PodInfo] = {}
    active: int = 0
    ready: int = 0

    @property
    def eldest(self) -> PodInfo | None:
        return next(iter(self.pods.values()), None)

    def count(self, pod: PodInfo, sign: int) -> None:
        if is_active(pod):
            self.active += sign
            self.ready += sign * is_ready(pod)


_NOBODY = Family()


class Families:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._families: dict[Reference, Family] = {}
        self._deployment_by_set: dict[str, str] = {}
        self._sets_by_deployment: dict[str, dict[str, None]] = {}

    def of(self, owner: Reference) -> Family:
        return self._families.get(owner, _NOBODY)

    def deployment_of(self, owner: Reference) -> str | None:
        return self._deployment_by_set.get(owner[1]) if owner[0] == "ReplicaSet" else None

    def sets_of(self, deployment: str) -> Iterable[Reference]:
        return [("ReplicaSet", key) for key in self._sets_by_deployment.get(deployment, ())]

    def pod_changed(self, change: PodChange) -> list[Reference]:
        """Returns the owners concerned."""
        old, new = change.old, change.new
        before, after = owner_of(old) if old else None, owner_of(new) if new else None
        concerned = []
        if new and after:
            if after not in self._families:
                self._families[after] = Family({new.key: new})
                self.link(after)
            self._families[after].pods[new.key] = new
            self._families[after].count(new, 1)
            concerned.append(after)
        if old and before:
            self._families[before].count(old, -1)
            if before != after:
                del self._families[before].pods[old.key]
                concerned.append(before)
        return concerned

    def forget_if_empty(self, owner: Reference) -> None:
        if not self._families[owner].pods:
            del self._families[owner]
            self.link(owner)

    def link(self, owner: Reference) -> None:
        kind, key = owner
        if kind != "ReplicaSet":
            return
        if before := self._deployment_by_set.pop(key, None):
            del self._sets_by_deployment[before][key]
            if not self._sets_by_deployment[before]:
                del self._sets_by_deployment[before]
        if deployment := self._find_deployment(key):
            self._deployment_by_set[key] = deployment
            self._sets_by_deployment.setdefault(deployment, {})[key] = None

    def _find_deployment(self, key: str) -> str | None:
        if replica_set := self._cluster.all(ReplicaSet).get(key):
            controller = replica_set.metadata.controller
            if controller is None or controller.kind != "Deployment":
                return None
            return f"{replica_set.metadata.namespace}/{controller.name}"
        # A dump of pods alone still tells: a Deployment names its ReplicaSets after itself and this label.
        pod = self.of(("ReplicaSet", key)).eldest
        deployment, _, suffix = key.rpartition("-")
        return deployment if pod and pod.shape.labels.get(POD_TEMPLATE_HASH) == suffix else None
