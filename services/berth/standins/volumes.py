"""Makes ephemeral volumes' claims, binds claims, and provisions volumes for them."""

from collections.abc import Iterator

from msgspec.structs import replace

from berth.model.meta import ObjectMeta, OwnerReference
from berth.model.pod import Pod
from berth.model.records import VolumeChoice
from berth.model.state import ObjectChange, PodChange, PodInfo
from berth.model.storage import (
    BIND_COMPLETED,
    NO_PROVISIONER,
    ClaimReference,
    PersistentVolume,
    PersistentVolumeClaim,
    Phase,
    StorageClass,
)
from berth.standins.outbox import Outbox
from berth.standins.pods import is_simulated
from berth.standins.provisioning import (
    Topology,
    provisioned,
    suits,
    topologies_for,
    topology_at,
    topology_for,
)

_BOUND = Phase("Bound")


class Volumes:
    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._cluster = cluster = outbox.cluster
        self._claims, self._volumes = cluster.all(PersistentVolumeClaim), cluster.all(PersistentVolume)
        self._unvisited_pods: dict[str, None] = {}
        self._departed_pods: list[Pod] = []
        self._released_claims: list[str] = []
        # Unbound claims that no recording will bind, and those of them that are worth another look.
        self._waiting: dict[str, None] = {}
        self._unchecked: dict[str, None] = {}
        self._supply_changed = False
        # A manifest that is applied again says nothing of the binding, which a cluster would keep.
        self._unbound_by_manifest: dict[str, str] = {}
        self._volume_by_claim: dict[str, str] = {}
        self._free_by_class: dict[str, dict[str, PersistentVolume]] = {}

    def pod_changed(self, change: PodChange, *, simulated: bool) -> None:
        old, new = change.old, change.new
        if new is not None and (old is None or (new.volumes and old.standing != "placed")):
            self._unvisited_pods[new.key] = None
        elif old is not None and new is None and (simulated or not old.pod.metadata.resource_version):
            self._departed_pods.append(old.pod)

    def supply_changed(self) -> None:
        self._supply_changed = True

    def object_changed(self, change: ObjectChange) -> None:
        old, new, subject = change.old, change.new, change.subject
        if isinstance(subject, StorageClass):
            self.supply_changed()
        elif isinstance(subject, PersistentVolumeClaim):
            before = old if isinstance(old, PersistentVolumeClaim) else None
            self._claim_changed(subject.key, before.spec.volume_name if before and before.is_bound else "")
        elif isinstance(subject, PersistentVolume):
            if isinstance(old, PersistentVolume):
                self._unindex(old)
            if new is not None:
                self._index(subject, _claimed_by(old) if isinstance(old, PersistentVolume) else "")

    def act(self) -> None:
        self._clean_up()
        for key, name in self._unbound_by_manifest.items():
            if (claim := self._claims.get(key)) and (volume := self._volumes.get(name)):
                self._bind(claim, volume)
        unvisited, self._unvisited_pods = self._unvisited_pods, {}
        for key in unvisited:
            if pod := self._cluster.pods.get(key):
                self._visit(pod)
        topologies_by_class: dict[str, list[Topology]] = {}
        for key in self._waiting if self._supply_changed else self._unchecked:
            if key in self._waiting and not self._outbox.is_writing(self._claims[key]):
                self._bind_at_once(self._claims[key], topologies_by_class)
        self._unbound_by_manifest.clear()
        self._unchecked.clear()
        self._supply_changed = False

    def _claim_changed(self, key: str, was_bound_to: str) -> None:
        claim = self._claims.get(key)
        self._waiting.pop(key, None)
        if claim is None or claim.is_bound:
            self._unbound_by_manifest.pop(key, None)
        if claim is None:
            self._released_claims.append(key)
        elif was_bound_to and not claim.is_bound:
            self._unbound_by_manifest[key] = was_bound_to
        elif not claim.is_bound and not claim.metadata.uid:
            self._waiting[key] = self._unchecked[key] = None

    def _index(self, volume: PersistentVolume, was_claimed_by: str) -> None:
        holder = self._claims.get(was_claimed_by)
        if claim := _claimed_by(volume):
            self._volume_by_claim[claim] = volume.key
            self._unchecked[claim] = None
        elif holder and holder.spec.volume_name == volume.key:
            self._unbound_by_manifest[holder.key] = volume.key
        else:
            self._free_by_class.setdefault(volume.class_name, {})[volume.key] = volume
            self.supply_changed()

    def _unindex(self, volume: PersistentVolume) -> None:
        self._free_by_class.get(volume.class_name, {}).pop(volume.key, None)
        if self._volume_by_claim.get(_claimed_by(volume)) == volume.key:
            del self._volume_by_claim[_claimed_by(volume)]

    def _clean_up(self) -> None:
        """An ephemeral claim goes with its pod, and a volume that was provisioned goes with its claim."""
        while self._departed_pods:
            self._delete_claims_of(self._departed_pods.pop())
        while self._released_claims:
            key = self._released_claims.pop()
            volume = self._volumes.get(self._volume_by_claim.get(key, ""))
            if volume and is_simulated(volume) and key not in self._claims:
                self._outbox.delete(volume)

    def _visit(self, pod: PodInfo) -> None:
        # A pod with a version was recorded, and its claims are the recording's to show.
        for claim in () if pod.pod.metadata.resource_version else _ephemeral_claims(pod.pod):
            if self._outbox.is_writing(claim):
                self._unvisited_pods[pod.key] = None
            elif claim.key not in self._claims:
                self._outbox.apply(claim)
        if pod.standing == "placed":
            for choice in pod.volumes:
                self._carry_out(choice, pod)

    def _delete_claims_of(self, pod: Pod) -> None:
        for ephemeral in _ephemeral_claims(pod):
            claim = self._claims.get(ephemeral.key)
            if claim and (owner := claim.metadata.controller) and owner.uid == pod.metadata.uid:
                self._outbox.delete(claim)

    def _carry_out(self, choice: VolumeChoice, pod: PodInfo) -> None:
        claim = self._claims.get(choice.claim)
        if claim is None or claim.is_bound or self._outbox.is_writing(claim):
            return
        storage_class = self._cluster.all(StorageClass).get(claim.class_name)
        if volume := self._volumes.get(choice.volume):
            self._bind(claim, volume)
        elif not choice.volume and storage_class and (node := self._cluster.nodes.get(pod.node)):
            self._provision(claim, storage_class, topology_at(self._cluster, node, storage_class.provisioner))

    def _bind_at_once(
        self, claim: PersistentVolumeClaim, topologies_by_class: dict[str, list[Topology]]
    ) -> None:
        storage_class = self._cluster.all(StorageClass).get(claim.class_name)
        if storage_class is None:
            return
        free = self._free_by_class.get(claim.class_name, {})
        if reserved := self._volume_by_claim.get(claim.key):
            if claim.spec.volume_name in ("", reserved):
                self._bind(claim, self._volumes[reserved])
        elif named := claim.spec.volume_name:
            if named in free and suits(free[named], claim):
                self._bind(claim, free[named])
        elif storage_class.volume_binding_mode == "Immediate":
            if suitable := [volume for volume in free.values() if suits(volume, claim)]:
                self._bind(claim, min(suitable, key=lambda volume: (volume.size, volume.key)))
            elif storage_class.provisioner not in ("", NO_PROVISIONER) and claim.spec.selector is None:
                if storage_class.key not in topologies_by_class:
                    topologies_by_class[storage_class.key] = topologies_for(self._cluster, storage_class)
                if topologies := topologies_by_class[storage_class.key]:
                    self._provision(claim, storage_class, topology_for(claim, topologies))

    def _provision(self, claim: PersistentVolumeClaim, storage_class: StorageClass, where: Topology) -> None:
        name = f"pvc-{claim.metadata.uid or self._outbox.fresh_uid(f'{claim.kind}/{claim.key}')}"
        self._bind(claim, provisioned(name, claim, storage_class.provisioner, where))

    def _bind(self, claim: PersistentVolumeClaim, volume: PersistentVolume) -> None:
        # Taken from now on, so that no other claim of this batch gets it.
        self._free_by_class.get(volume.class_name, {}).pop(volume.key, None)
        metadata = claim.metadata
        reference = ClaimReference(metadata.name, metadata.namespace, metadata.uid)
        self._outbox.apply(replace(volume, spec=replace(volume.spec, claim_ref=reference), status=_BOUND))
        metadata = replace(metadata, annotations=metadata.annotations | {BIND_COMPLETED: "yes"})
        self._outbox.apply(
            PersistentVolumeClaim(metadata, replace(claim.spec, volume_name=volume.key), _BOUND)
        )


def _claimed_by(volume: PersistentVolume) -> str:
    claim = volume.spec.claim_ref
    return f"{claim.namespace}/{claim.name}" if claim else ""


def _ephemeral_claims(pod: Pod) -> Iterator[PersistentVolumeClaim]:
    for volume in pod.spec.volumes:
        if volume.ephemeral and (template := volume.ephemeral.volume_claim_template):
            metadata = ObjectMeta(
                name=f"{pod.metadata.name}-{volume.name}",
                namespace=pod.metadata.namespace,
                labels=template.metadata.labels,
                annotations=template.metadata.annotations,
                owner_references=(OwnerReference("Pod", pod.metadata.name, "v1", pod.metadata.uid, True),),
            )
            yield PersistentVolumeClaim(metadata, template.spec)
