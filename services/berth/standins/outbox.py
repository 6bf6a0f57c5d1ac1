"""The stand-ins' writes, from when they are decided until they show in the journal."""

from datetime import timedelta

from msgspec.structs import replace

from berth.model import records
from berth.model.cluster import Cluster, Reference
from berth.model.errors import BadInputError
from berth.model.events import Apply, Delete, Event
from berth.model.kinds import AnyObject
from berth.model.meta import Object, ObjectMeta, OwnerReference
from berth.model.pod import Pod, PodStatus, PodTemplate
from berth.model.state import PodInfo
from berth.standins.names import generated_name, uid_from
from berth.standins.pods import marked

# Admission has kept up with its input for this long, so an event that has not shown was rejected.
GIVE_UP_AFTER = timedelta(seconds=60)

_LONGEST_NAME = 253
_NOT_STARTED = PodStatus(phase="Pending")


class Outbox:
    """Holds one write for each object. A write that loses to another is made again from the new state."""

    def __init__(self, cluster: Cluster, *, follow: bool) -> None:
        self.cluster = cluster
        self.follow = follow
        self._writes: dict[Reference, Apply | Delete] = {}
        self._unseen: set[Reference] = set()
        self._sent_at = cluster.listened
        # Moves on with each deletion, so that whatever takes a deleted object's name gets another uid.
        # Until the first it is the same live and in replay, and so are names and the ties that they break.
        self._salt = cluster.seq if cluster.deleted_uids else 0

    @property
    def awaits_journal(self) -> bool:
        return bool(self._unseen) and self.cluster.listened - self._sent_at < GIVE_UP_AFTER

    def observe(self, record: records.Applied | records.Deleted) -> None:
        if isinstance(record, records.Deleted):
            self._salt = record.seq
            # Whoever deleted it, admission drops an update that comes too late.
            self._unseen.discard((record.kind, record.key))
        elif record.simulated:
            self._unseen.discard((record.object.kind, record.object.key))

    def take(self) -> list[Event]:
        writes, self._writes = self._writes, {}
        self._unseen, self._sent_at = set(writes), self.cluster.listened
        return list(writes.values())

    def is_writing(self, held: Object) -> bool:
        return (held.kind, held.key) in self._writes

    def has(self, kind: str, key: str) -> bool:
        """Whether the object exists or is about to."""
        return (kind, key) in self._writes or self.cluster.find(kind, key) is not None

    def fresh_uid(self, key: str) -> str:
        return uid_from(f"{key}@{self._salt}")

    def fresh_name(self, namespace: str, owner: str, slot: int | str) -> str:
        """`slot` tells apart the pods that one owner makes between two deletions."""
        seed = f"{namespace}/{owner}@{self._salt}#{slot}"
        while self.has("Pod", f"{namespace}/{(name := generated_name(owner, seed))}"):
            seed += "+"
        return name

    def apply(self, new: AnyObject) -> None:
        reference = (new.kind, new.key)
        if len(new.metadata.name) > _LONGEST_NAME:
            raise BadInputError(
                f"{new.kind} {new.key}: the name is past the limit of {_LONGEST_NAME} characters"
            )
        if new.metadata.resource_version:
            # With the version that is held already, admission would take it for a duplicate.
            new = replace(new, metadata=replace(new.metadata, resource_version=""))
        if not isinstance(self._writes.get(reference), Delete):
            self._writes[reference] = Apply(new, simulated=True)

    def delete(self, old: Object) -> None:
        named = ObjectMeta(name=old.metadata.name, namespace=old.metadata.namespace, uid=old.metadata.uid)
        self._writes[old.kind, old.key] = Delete(old.kind, named, simulated=True)

    def create_pod(self, namespace: str, name: str, template: PodTemplate, owner: OwnerReference) -> None:
        metadata = ObjectMeta(
            name=name,
            namespace=namespace,
            uid=self.fresh_uid(f"{namespace}/{name}"),
            creation_timestamp=self.cluster.time if self.follow else None,
            labels=template.metadata.labels,
            annotations=template.metadata.annotations,
            owner_references=(owner,),
        )
        self.apply(Pod(metadata, template.spec, _NOT_STARTED))

    def terminate(self, pod: PodInfo) -> None:
        """Delete a pod as the API server does: one that runs gets its grace period."""
        if pod.standing != "placed" or not self.follow:
            self.delete(pod.pod)
        elif not pod.terminating:
            deadline = self.cluster.time + grace_of(pod)
            self.apply(
                replace(pod.pod, metadata=replace(marked(pod.pod.metadata), deletion_timestamp=deadline))
            )


def grace_of(pod: PodInfo) -> timedelta:
    return timedelta(seconds=max(pod.pod.spec.termination_grace_period_seconds, 0))
