"""One thing that the journal holds and the cluster does not show yet."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Hashable
from datetime import UTC, datetime

import structlog

from berth.bridge.api import Api, path_of
from berth.bridge.errors import CONFLICT, ApiError
from berth.model.cluster import Cluster
from berth.model.state import PodInfo

MAX_NOTE_BYTES = 1024


class Chore(ABC):
    """It may be done any number of times. `identity` tells it from another for the same pod or node."""

    identity: Hashable

    def __init__(self, api: Api, cluster: Cluster) -> None:
        self.api = api
        self.cluster = cluster

    @abstractmethod
    async def do(self) -> bool:
        """False if it waits on the cluster, and is to be asked again. Raises `ObstacleError`."""

    def decisions(self) -> list[int]:
        """The `seq` of each decision that must be undone if this cannot be done."""
        return []

    async def mention(self, pod: PodInfo, action: str, reason: str, note: str) -> None:
        """An Event about a write that has been made. As in Kubernetes, its loss fails nothing."""
        try:
            await self.post_event(pod, "Normal", action, reason, note)
        except ApiError as error:
            structlog.get_logger().warning("event lost", pod=pod.key, reason=str(error))

    async def post_event(
        self, pod: PodInfo, kind: str, action: str, reason: str, note: str, count: int = 1
    ) -> None:
        """Its name comes from its content, so a repeat adds to the first."""
        metadata, now = pod.pod.metadata, datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        digest = hashlib.blake2b(f"{pod.uid} {reason} {note}".encode(), digest_size=8).hexdigest()
        name = f"{metadata.name[:230].rstrip('.-')}.{digest}"
        events = f"/apis/events.k8s.io/v1/namespaces/{metadata.namespace}/events"
        event = {
            "metadata": {"name": name},
            "eventTime": now,
            "type": kind,
            "action": action,
            "reason": reason,
            "note": note.encode()[:MAX_NOTE_BYTES].decode(errors="ignore"),
            "regarding": {"apiVersion": "v1", "kind": "Pod", "namespace": metadata.namespace}
            | {"name": metadata.name, "uid": pod.uid},
            "reportingController": "berth",
            "reportingInstance": "bridge",
        }
        try:
            await self.api.call("POST", events, event)
        except ApiError as error:
            if error.code != CONFLICT:
                raise
            if count > 1:
                series = {"count": count, "lastObservedTime": now}
                await self.api.call("PATCH", f"{events}/{name}", {"series": series})

    async def set_status(self, pod: PodInfo, status: dict[str, object], version: str | None = None) -> None:
        """The uid keeps it off a namesake, and a `version` off a pod that has changed."""
        metadata = {"uid": pod.uid} | ({"resourceVersion": version} if version else {})
        await self.api.call(
            "PATCH", f"{path_of('Pod', pod.key)}/status", {"metadata": metadata, "status": status}
        )


def timestamp() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
