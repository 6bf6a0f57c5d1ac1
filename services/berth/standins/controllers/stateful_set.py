"""StatefulSets: one pod for each ordinal, and never a second until the first is gone."""

from msgspec.structs import replace

from berth.model.meta import ObjectMeta
from berth.model.pod import PodTemplate
from berth.model.state import PodInfo
from berth.model.storage import ClaimSource, PersistentVolumeClaim, Volume
from berth.model.workloads import StatefulSet
from berth.standins.controllers.base import Controller
from berth.standins.families import Families
from berth.standins.outbox import Outbox
from berth.standins.pods import CONTROLLER_REVISION_HASH, revision_of, stamped


class StatefulSetController(Controller[StatefulSet]):
    def __init__(
        self, manifest: StatefulSet, recorded: StatefulSet | None, outbox: Outbox, families: Families
    ) -> None:
        # The template of the last finished rollout, which pods below the partition keep.
        self._settled = (recorded or manifest).spec.template
        super().__init__(manifest, recorded, outbox, families)

    def sync(self) -> None:
        spec = self.workload.spec
        ordinals = range(spec.ordinals.start, spec.ordinals.start + self.replicas)
        pods = self._pods_by_ordinal()
        ordered = spec.pod_management_policy == "OrderedReady" and self.outbox.follow
        condemned = [pods[ordinal] for ordinal in sorted(pods) if ordinal not in ordinals]
        if self._fill(ordinals, pods, ordered) and self._shrink(condemned, ordered):
            self._roll(ordinals, pods)

    def _pods_by_ordinal(self) -> dict[int, PodInfo]:
        prefix = f"{self.workload.key}-"
        suffixes = ((key.removeprefix(prefix), pod) for key, pod in self.family.pods.items())
        return {int(suffix): pod for suffix, pod in suffixes if suffix.isdecimal()}

    def _fill(self, ordinals: range, pods: dict[int, PodInfo], ordered: bool) -> bool:
        """Returns whether the sync may go on."""
        held_back = ordinals[: self.workload.spec.update_strategy.rolling_update.partition]
        for ordinal in ordinals:
            pod = pods.get(ordinal)
            if pod is None and ordinal in held_back:
                self._create(ordinal, self._settled, revision_of(self._settled))
            elif pod is None:
                self._create(ordinal, self.workload.spec.template, self.revision)
            elif pod.standing == "finished":
                self.outbox.terminate(pod)
            if ordered and not (pod and self.is_available(pod)):
                return False
        return True

    def _shrink(self, condemned: list[PodInfo], ordered: bool) -> bool:
        if not ordered:
            for pod in reversed(condemned):
                self.outbox.terminate(pod)
        elif condemned:
            unhealthy = [pod for pod in condemned if not self.is_available(pod)]
            if self.is_available(condemned[-1]) or len(unhealthy) == 1:
                self.outbox.terminate(condemned[-1])
        return not (ordered and condemned)

    def _roll(self, ordinals: range, pods: dict[int, PodInfo]) -> None:
        """One pod at a time from the highest ordinal, under either policy."""
        strategy = self.workload.spec.update_strategy
        if strategy.type == "OnDelete":
            return
        for ordinal in reversed(ordinals[strategy.rolling_update.partition :]):
            pod = pods.get(ordinal)
            if pod and self.is_outdated(pod):
                self.outbox.terminate(pod)
            if self.outbox.follow and (pod is None or self.is_outdated(pod) or not self.is_available(pod)):
                return
        if not any(map(self.is_outdated, pods.values())):
            self._settled = self.workload.spec.template

    def _create(self, ordinal: int, template: PodTemplate, revision: str) -> None:
        name = f"{self.name}-{ordinal}"
        if self.outbox.has("Pod", f"{self.namespace}/{name}"):
            return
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
