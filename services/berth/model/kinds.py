"""Every kind that berth reads."""

from typing import get_args

from berth.model.meta import Object
from berth.model.node import Lease, Node
from berth.model.pod import Pod
from berth.model.policy import (
    LimitRange,
    Namespace,
    PodDisruptionBudget,
    PriorityClass,
    RuntimeClass,
    Service,
)
from berth.model.storage import (
    CSIDriver,
    CSINode,
    CSIStorageCapacity,
    PersistentVolume,
    PersistentVolumeClaim,
    StorageClass,
    VolumeAttachment,
)
from berth.model.workloads import Workload

AnyObject = (
    Pod
    | Node
    | Lease
    | Namespace
    | Service
    | PriorityClass
    | RuntimeClass
    | LimitRange
    | PodDisruptionBudget
    | Workload
    | PersistentVolume
    | PersistentVolumeClaim
    | StorageClass
    | CSINode
    | CSIDriver
    | CSIStorageCapacity
    | VolumeAttachment
)

KINDS: dict[str, type[Object]] = {kind.__name__: kind for kind in get_args(AnyObject)}
