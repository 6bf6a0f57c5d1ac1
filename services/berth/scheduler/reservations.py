"""Runs Reserve, and sees to it that Unreserve follows every attempt that then fails."""

from contextlib import suppress

from berth.model.records import Failed, Stage, Unschedulable
from berth.model.state import PodInfo
from berth.plugins.interface import MAX_MESSAGE_LENGTH, Plugin, PluginError
from berth.plugins.profile import Profile


class Reservations:
    def __init__(self, profiles: dict[str, Profile]) -> None:
        self._profiles = profiles
        self._held: dict[str, tuple[PodInfo, str]] = {}

    def reserve(self, pod: PodInfo, node: str, cluster_size: int) -> Unschedulable | Failed | None:
        for plugin in self._profiles[pod.shape.scheduler_name].reserve:
            self._held[pod.key] = pod, node
            try:
                if rejection := plugin.reserve(pod, node):
                    return rejected(pod, plugin.name, rejection.reason, "Reserve", cluster_size)
            except Exception as error:
                return failed(pod, plugin, "Reserve", error)
        return None

    def follow(self, key: str, pod: PodInfo | None) -> None:
        """Unreserve if the pod no longer holds the room that was reserved for it."""
        if key in self._held:
            reserved, node = self._held[key]
            if pod is None or pod.uid != reserved.uid or not pod.holds_room or pod.node != node:
                del self._held[key]
                self.unreserve(reserved, node)

    def succeeded(self, key: str) -> None:
        self._held.pop(key, None)

    def unreserve(self, pod: PodInfo, node: str) -> None:
        profile = self._profiles.get(pod.shape.scheduler_name)
        for plugin in reversed(profile.reserve if profile else ()):
            # The attempt has failed already, and the other plugins must still get their turn.
            with suppress(Exception):
                plugin.unreserve(pod, node)


def rejected(pod: PodInfo, plugin: str, reason: str, stage: Stage, cluster_size: int) -> Unschedulable:
    message = f"0/{cluster_size} nodes are available: 1 {reason}."[:MAX_MESSAGE_LENGTH]
    return Unschedulable(pod.key, pod.uid, (plugin,), message, stage, released=_reserved_node(pod))


def failed(pod: PodInfo, plugin: Plugin, point: str, error: Exception) -> Failed:
    message = str(PluginError(plugin, point, error))
    return Failed(pod.key, pod.uid, plugin.name, message, released=_reserved_node(pod))


def _reserved_node(pod: PodInfo) -> str:
    return pod.node if pod.standing == "reserved" else ""
