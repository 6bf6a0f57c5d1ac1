"""What the workload controllers share."""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from berth.model.meta import OwnerReference
from berth.model.pod import PodTemplate
from berth.model.state import PodInfo
from berth.model.workloads import Workload
from berth.standins.families import Families, Family
from berth.standins.names import uid_from
from berth.standins.outbox import Outbox
from berth.standins.pods import REVISION, is_active, is_ready, resembles, revision_of

Kind = TypeVar("Kind", bound=Workload)


class Controller(ABC, Generic[Kind]):
    """`recorded` is the workload as the cluster had it, if the manifest is applied over one."""

    def __init__(self, manifest: Kind, recorded: Kind | None, outbox: Outbox, families: Families) -> None:
        self.outbox = outbox
        self.families = families
        self.cluster = outbox.cluster
        self.reference = (manifest.kind, manifest.key)
        self.namespace, self.name = manifest.metadata.namespace, manifest.metadata.name
        self.owner = self._as_owner(recorded or manifest)
        self._recorded_revision = _revision(recorded) if recorded else ""
        self.replicas = _written_replicas(recorded or manifest, self._running() or 1)
        self.edit(manifest)

    def edit(self, manifest: Kind) -> None:
        self.workload = manifest
        self.revision = _revision(manifest)
        # A manifest that leaves out `replicas`, as one for an autoscaler does, keeps the number there is.
        self.replicas = _written_replicas(manifest, self.replicas)

    def notice(self, pod: PodInfo) -> None:
        """One of its pods has come, changed or gone."""

    @abstractmethod
    def sync(self) -> None:
        """Take the next step from the pods that there are towards those that the manifest asks for."""

    @property
    def family(self) -> Family:
        return self.families.of(self.reference)

    def is_available(self, pod: PodInfo) -> bool:
        return is_ready(pod) if self.outbox.follow else is_active(pod)

    def is_outdated(self, pod: PodInfo) -> bool:
        if revision := pod.pod.metadata.annotations.get(REVISION) or self._recorded_revision:
            return revision != self.revision
        template = self.workload.spec.template
        return template is not None and not resembles(pod.pod, template)

    def create(self, template: PodTemplate, slot: int | str) -> None:
        name = self.outbox.fresh_name(self.namespace, self.name, slot)
        self.outbox.create_pod(self.namespace, name, template, self.owner)

    def _as_owner(self, workload: Kind) -> OwnerReference:
        pod = self.family.eldest
        known = pod.shape.controller.uid if pod and pod.shape.controller else ""
        uid = workload.metadata.uid or known or uid_from("/".join(self.reference))
        api_version = f"{workload.group}/v1".removeprefix("/")
        return OwnerReference(workload.kind, self.name, api_version, uid, controller=True)

    def _running(self) -> int:
        return self.family.active


def _revision(workload: Workload) -> str:
    return revision_of(workload.spec.template) if workload.spec.template else ""


def _written_replicas(workload: Workload, otherwise: int) -> int:
    written: int | None = getattr(workload.spec, "replicas", None)
    return otherwise if written is None else written
