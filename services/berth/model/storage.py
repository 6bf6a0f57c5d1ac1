"""Volumes, claims and what the storage drivers report."""

from typing import Literal

from msgspec import field

from berth.model.codec import Schema
from berth.model.meta import Count, Object, ObjectMeta
from berth.model.quantity import Quantity
from berth.model.selectors import LabelSelector, NodeSelector

BIND_COMPLETED = "pv.kubernetes.io/bind-completed"
SELECTED_NODE = "volume.kubernetes.io/selected-node"
LEGACY_STORAGE_CLASS = "volume.beta.kubernetes.io/storage-class"
DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"
NO_PROVISIONER = "kubernetes.io/no-provisioner"


class Present(Schema, frozen=True):
    """A volume source of which only the presence matters."""


class Disk(Schema, frozen=True):
    """The fields that name a disk, across the in-tree sources."""

    pd_name: str = ""
    volume_id: str = field(default="", name="volumeID")
    disk_uri: str = field(default="", name="diskURI")
    iqn: str = ""
    monitors: tuple[str, ...] = ()
    pool: str = ""
    image: str = ""
    read_only: bool = False


class CsiSource(Schema, frozen=True):
    driver: str
    volume_handle: str = ""


class StorageRequest(Schema, frozen=True):
    requests: dict[str, Quantity] = {}


class ClaimSpec(Schema, frozen=True):
    access_modes: tuple[str, ...] = ()
    resources: StorageRequest = StorageRequest()
    selector: LabelSelector | None = None
    storage_class_name: str | None = None
    volume_attributes_class_name: str = ""
    volume_mode: str = "Filesystem"
    volume_name: str = ""


class ClaimTemplate(Schema, frozen=True):
    spec: ClaimSpec
    metadata: ObjectMeta = ObjectMeta()


class ClaimSource(Schema, frozen=True):
    claim_name: str


class EphemeralSource(Schema, frozen=True):
    volume_claim_template: ClaimTemplate | None = None


class ImageSource(Schema, frozen=True):
    reference: str = ""


class Volume(Schema, frozen=True):
    name: str = ""
    persistent_volume_claim: ClaimSource | None = None
    ephemeral: EphemeralSource | None = None
    empty_dir: Present | None = None
    host_path: Present | None = None
    image: ImageSource | None = None
    gce_persistent_disk: Disk | None = None
    aws_elastic_block_store: Disk | None = None
    azure_disk: Disk | None = None
    cinder: Disk | None = None
    portworx_volume: Disk | None = None
    iscsi: Disk | None = None
    rbd: Disk | None = None


class Phase(Schema, frozen=True):
    phase: str = ""


class PersistentVolumeClaim(Object, frozen=True):
    spec: ClaimSpec = ClaimSpec()
    status: Phase = Phase()

    @property
    def is_bound(self) -> bool:
        return bool(self.spec.volume_name) and BIND_COMPLETED in self.metadata.annotations

    @property
    def class_name(self) -> str:
        return self.metadata.annotations.get(LEGACY_STORAGE_CLASS, self.spec.storage_class_name or "")

    @property
    def size(self) -> int:
        requested = self.spec.resources.requests.get("storage")
        return requested.value if requested else 0


class ClaimReference(Schema, frozen=True):
    name: str = ""
    namespace: str = ""
    uid: str = ""


class VolumeNodeAffinity(Schema, frozen=True):
    required: NodeSelector | None = None


class PersistentVolumeSpec(Schema, frozen=True):
    access_modes: tuple[str, ...] = ()
    capacity: dict[str, Quantity] = {}
    claim_ref: ClaimReference | None = None
    node_affinity: VolumeNodeAffinity = VolumeNodeAffinity()
    storage_class_name: str = ""
    volume_attributes_class_name: str = ""
    volume_mode: str = "Filesystem"
    csi: CsiSource | None = None
    gce_persistent_disk: Disk | None = None
    aws_elastic_block_store: Disk | None = None
    azure_disk: Disk | None = None
    cinder: Disk | None = None
    portworx_volume: Disk | None = None


class PersistentVolume(Object, frozen=True):
    namespaced = False

    spec: PersistentVolumeSpec = PersistentVolumeSpec()
    status: Phase = Phase()

    @property
    def class_name(self) -> str:
        return self.metadata.annotations.get(LEGACY_STORAGE_CLASS, self.spec.storage_class_name)

    @property
    def size(self) -> int:
        capacity = self.spec.capacity.get("storage")
        return capacity.value if capacity else 0


class TopologyRequirement(Schema, frozen=True):
    key: str
    values: tuple[str, ...]


class TopologyTerm(Schema, frozen=True):
    match_label_expressions: tuple[TopologyRequirement, ...] = ()


class StorageClass(Object, frozen=True):
    group = "storage.k8s.io"
    namespaced = False

    provisioner: str = ""
    volume_binding_mode: Literal["Immediate", "WaitForFirstConsumer"] = "Immediate"
    allowed_topologies: tuple[TopologyTerm, ...] = ()


class VolumeCount(Schema, frozen=True):
    count: Count | None = None


class CsiNodeDriver(Schema, frozen=True):
    name: str
    topology_keys: tuple[str, ...] = ()
    allocatable: VolumeCount = VolumeCount()


class CsiNodeSpec(Schema, frozen=True):
    drivers: tuple[CsiNodeDriver, ...] = ()


class CSINode(Object, frozen=True):
    group = "storage.k8s.io"
    namespaced = False

    spec: CsiNodeSpec = CsiNodeSpec()


class CsiDriverSpec(Schema, frozen=True):
    storage_capacity: bool = False


class CSIDriver(Object, frozen=True):
    group = "storage.k8s.io"
    namespaced = False

    spec: CsiDriverSpec = CsiDriverSpec()


class CSIStorageCapacity(Object, frozen=True):
    group = "storage.k8s.io"

    storage_class_name: str
    node_topology: LabelSelector | None = None
    capacity: Quantity | None = None
    maximum_volume_size: Quantity | None = None


class AttachmentSource(Schema, frozen=True):
    persistent_volume_name: str = ""


class AttachmentSpec(Schema, frozen=True):
    attacher: str
    node_name: str
    source: AttachmentSource = AttachmentSource()


class VolumeAttachment(Object, frozen=True):
    group = "storage.k8s.io"
    namespaced = False

    spec: AttachmentSpec
