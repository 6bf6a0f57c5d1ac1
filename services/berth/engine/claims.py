"""Which claims a pod uses."""

from collections.abc import Hashable

from berth.model.cluster import Cluster
from berth.model.state import PodInfo
from berth.model.storage import Volume


def claim_key(pod: PodInfo, volume: Volume) -> str | None:
    if volume.persistent_volume_claim:
        return f"{pod.shape.namespace}/{volume.persistent_volume_claim.claim_name}"
    return f"{pod.key}-{volume.name}" if volume.ephemeral else None


def claim_keys(pod: PodInfo) -> list[str]:
    return [key for volume in pod.shape.spec.volumes if (key := claim_key(pod, volume))]


def claim_users(pod: PodInfo, _: Cluster) -> list[tuple[Hashable, Hashable]]:
    return [(key, None) for key in claim_keys(pod)]
