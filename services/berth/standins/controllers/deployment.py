"""Deployments: one ReplicaSet for each template, and replicas moved from the old ones to the new."""

from dataclasses import dataclass

from msgspec.structs import replace

from berth.model.cluster import Reference
from berth.model.meta import ObjectMeta
from berth.model.pod import PodTemplate
from berth.model.records import BEGINNING
from berth.model.workloads import Deployment, ReplicaSet, ReplicaSetSpec, scaled
from berth.standins.controllers.base import Controller
from berth.standins.families import Family
from berth.standins.pods import POD_TEMPLATE_HASH, REVISION, as_template, is_simulated, marked, revision_of

_DEFAULT_LIMIT = "25%"
_LONGEST_PREFIX = 242


@dataclass
class Generation:
    """A ReplicaSet, and the size that this sync is giving it."""

    replica_set: ReplicaSet
    family: Family
    size: int

    @property
    def available(self) -> int:
        return min(self.family.ready, self.size)

    @property
    def revision(self) -> str:
        template = self.replica_set.spec.template
        return self.replica_set.metadata.annotations.get(REVISION) or (
            revision_of(template) if template else ""
        )


class DeploymentController(Controller[Deployment]):
    def sync(self) -> None:
        spec = self.workload.spec
        old = sorted(
            map(self._generation, self.families.sets_of(self.workload.key)),
            key=lambda each: (
                each.replica_set.metadata.creation_timestamp or BEGINNING,
                each.replica_set.key,
            ),
        )
        new = next((each for each in old if each.revision == self.revision), None)
        if spec.paused:
            self._hold(old, new)
            return
        old = [each for each in old if each is not new]
        new = new or Generation(self._replica_set(spec.template, self.revision), Family(), 0)
        if spec.strategy.type == "Recreate" or not self.outbox.follow:
            self._recreate(old, new)
        else:
            self._roll(old, new)
        self._write(new)
        for each in old:
            if is_simulated(each.replica_set) and not each.size and not each.family.pods:
                self.outbox.delete(each.replica_set)
            elif each.size or each.family.active or each.replica_set.spec.replicas:
                self._write(each)

    def _hold(self, generations: list[Generation], new: Generation | None) -> None:
        """A paused Deployment still scales, unless it is caught half way through a rollout."""
        in_use = [each for each in generations if each.size] or ([new] if new else generations[-1:])
        if len(in_use) == 1:
            in_use[0].size = self.replicas
            self._write(in_use[0])

    def _recreate(self, old: list[Generation], new: Generation) -> None:
        for each in old:
            each.size = 0
        if all(pod.standing == "finished" for each in old for pod in each.family.pods.values()):
            new.size = self.replicas

    def _roll(self, old: list[Generation], new: Generation) -> None:
        surge, unavailable = self._limits()
        old_size = sum(each.size for each in old)
        new.size = min(self.replicas, max(new.size, self.replicas + surge - old_size))

        # Old pods that are not available go first, but only as far as new ones have proved themselves.
        needed = self.replicas - unavailable
        may_go = old_size + new.available - needed
        for each in old:
            unhealthy = max(min(may_go, each.size - each.available), 0)
            each.size -= unhealthy
            may_go -= unhealthy
        spare = new.available + sum(each.available for each in old) - needed
        for each in old:
            healthy = max(min(spare, each.size), 0)
            each.size -= healthy
            spare -= healthy

    def _limits(self) -> tuple[int, int]:
        written = self.workload.spec.strategy.rolling_update
        surge, unavailable = (
            scaled(_DEFAULT_LIMIT if limit is None else limit, self.replicas, round_up=round_up)
            for limit, round_up in ((written.max_surge, True), (written.max_unavailable, False))
        )
        return surge, min(unavailable if surge or unavailable else 1, self.replicas)

    def _generation(self, reference: Reference) -> Generation:
        family = self.families.of(reference)
        replica_set = self.cluster.all(ReplicaSet).get(reference[1]) or self._reconstructed(family)
        size = family.active if replica_set.spec.replicas is None else replica_set.spec.replicas
        return Generation(replica_set, family, size)

    def _reconstructed(self, family: Family) -> ReplicaSet:
        """The ReplicaSet of pods that were recorded without it."""
        pod = family.eldest
        assert pod is not None
        assert pod.shape.controller is not None
        built = self._replica_set(as_template(pod.pod), pod.shape.labels[POD_TEMPLATE_HASH])
        revision = "" if self.is_outdated(pod) else self.revision
        metadata = replace(built.metadata, uid=pod.shape.controller.uid, annotations={REVISION: revision})
        return replace(built, metadata=metadata)

    def _replica_set(self, template: PodTemplate, suffix: str) -> ReplicaSet:
        name, own = f"{self.name[:_LONGEST_PREFIX]}-{suffix}", {POD_TEMPLATE_HASH: suffix}
        labels, selector = template.metadata.labels | own, self.workload.spec.selector
        metadata = ObjectMeta(
            name=name,
            namespace=self.namespace,
            uid=self.outbox.fresh_uid(f"ReplicaSet/{self.namespace}/{name}"),
            creation_timestamp=self.cluster.time if self.outbox.follow else None,
            labels=labels,
            annotations={REVISION: suffix},
            owner_references=(self.owner,),
        )
        template = replace(template, metadata=replace(template.metadata, labels=labels))
        return ReplicaSet(
            metadata, ReplicaSetSpec(replace(selector, match_labels=selector.match_labels | own), template)
        )

    def _write(self, generation: Generation) -> None:
        held = generation.replica_set
        if held.spec.replicas != generation.size or not is_simulated(held):
            self.outbox.apply(ReplicaSet(marked(held.metadata), replace(held.spec, replicas=generation.size)))

    def _running(self) -> int:
        return sum(self.families.of(each).active for each in self.families.sets_of(self.reference[1]))
