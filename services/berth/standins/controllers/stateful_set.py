"""StatefulSets: one pod for each ordinal, and never a second until the first is gone."""

from bisect import insort
from itertools import chain

from msgspec.structs import replace

from berth.model.meta import ObjectMeta
from berth.model.state import PodInfo
from berth.model.storage import ClaimSource, PersistentVolumeClaim, Volume
from berth.model.workloads import StatefulSet
from berth.standins.controllers.base import Controller
from berth.standins.families import Families
from berth.standins.outbox import Outbox
from berth.standins.pods import CONTROLLER_REVISION_HASH, revision_of, stamped


class StatefulSetController(Controller[StatefulSet]):
    """It moves one pod at a time, so each sync carries on where the last stopped."""

    def __init__(
        self, manifest: StatefulSet, recorded: StatefulSet | None, outbox: Outbox, families: Families
    ) -> None:
        # The template of the last finished rollout, which pods below the partition keep.
        self._settled = (recorded or manifest).spec.template
        self._pods: dict[int, PodInfo] = {}
        super().__init__(manifest, recorded, outbox, families)

    def edit(self, manifest: StatefulSet) -> None:
        super().edit(manifest)
        spec = manifest.spec
        self._ordinals = range(spec.ordinals.start, spec.ordinals.start + self.replicas)
        self._updatable = self._ordinals[spec.update_strategy.rolling_update.partition :]
        self._ordered = spec.pod_management_policy == "OrderedReady" and self.outbox.follow
        self._condemned = sorted(ordinal for ordinal in self._pods if ordinal not in self._ordinals)
        # Ordinals below the first are filled, and those from the second are up to date.
        self._filled_below, self._rolled_from = self._ordinals.start, self._ordinals.stop
        self._changed: set[int] = set()

    def notice(self, pod: PodInfo) -> None:
        suffix = pod.key.removeprefix(f"{self.workload.key}-")
        if not suffix.isdecimal():
            return
        ordinal = int(suffix)
        if ordinal in self._ordinals:
            self._changed.add(ordinal)
            self._rolled_from = max(self._rolled_from, ordinal + 1)
        elif ordinal not in self._pods:
            insort(self._condemned, ordinal)
        self._pods[ordinal] = pod
        if pod.key not in self.family.pods:
            del self._pods[ordinal]
            if ordinal not in self._ordinals:
                self._condemned.remove(ordinal)

    def sync(self) -> None:
        if self._fill() and self._shrink():
            self._roll()

    def _fill(self) -> bool:
        """Returns whether the sync may go on."""
        again = sorted(ordinal for ordinal in self._changed if ordinal < self._filled_below)
        for ordinal in chain(again, range(self._filled_below, self._ordinals.stop)):
            pod = self._pods.get(ordinal)
            if pod is None:
                self._create(ordinal)
            elif pod.standing == "finished":
                self.outbox.terminate(pod)
            if self._ordered and not (pod and self.is_available(pod)):
                return False
            self._changed.discard(ordinal)
            self._filled_below = max(self._filled_below, ordinal + 1)
        return True

    def _shrink(self) -> bool:
        """In order, a pod that is unhealthy goes only if no other is."""
        condemned = map(self._pods.__getitem__, reversed(self._condemned))
        for pod in condemned:
            if pod.terminating and self._ordered:
                return False
            if not self._ordered or self.is_available(pod) or all(map(self.is_available, condemned)):
                self.outbox.terminate(pod)
            if self._ordered:
                return False
        return True

    def _roll(self) -> None:
        """One pod at a time from the highest ordinal, under either policy."""
        if self.workload.spec.update_strategy.type == "OnDelete":
            return
        for ordinal in reversed(range(self._updatable.start, self._rolled_from)):
            pod = self._pods.get(ordinal)
            if pod and self.is_outdated(pod):
                self.outbox.terminate(pod)
            if self.outbox.follow and (pod is None or self.is_outdated(pod) or not self.is_available(pod)):
                return
            self._rolled_from = ordinal
        if self._updatable == self._ordinals:
            self._settled = self.workload.spec.template

    def _create(self, ordinal: int) -> None:
        name = f"{self.name}-{ordinal}"
        if self.outbox.has("Pod", f"{self.namespace}/{name}"):
            return
        template, revision = self.workload.spec.template, self.revision
        if ordinal not in self._updatable:
            template, revision = self._settled, revision_of(self._settled)
        labels = {
            CONTROLLER_REVISION_HASH: f"{self.name}-{revision}",
            "statefulset.kubernetes.io/pod-name": name,
            "apps.kubernetes.io/pod-index": str(ordinal),
        }
        claimed = self._claim_volumes(name)
        others = (volume for volume in template.spec.volumes if volume.name not in claimed)
        template = replace(template, spec=replace(template.spec, volumes=(*claimed.values(), *others)))
        self.outbox.create_pod(self.namespace, name, stamped(template, revision, labels), self.owner)

    def _claim_volumes(self, pod: str) -> dict[str, Volume]:
        """Claims outlive their pods, and so do their volumes' zones."""
        spec, volumes = self.workload.spec, {}
        for template in spec.volume_claim_templates:
            own = template.metadata
            metadata = ObjectMeta(
                name=f"{own.name}-{pod}",
                namespace=self.namespace,
                labels=own.labels | spec.selector.match_labels,
                annotations=own.annotations,
            )
            if not self.outbox.has("PersistentVolumeClaim", metadata.key):
                self.outbox.apply(PersistentVolumeClaim(metadata, template.spec))
            volumes[own.name] = Volume(own.name, ClaimSource(metadata.name))
        return volumes
