"""Parked pods that are alike, and were rejected alike, wait together and are asked about once."""

from collections.abc import Hashable

from berth.hints.doors import door_of
from berth.model.state import PodInfo
from berth.plugins.default_preemption import DefaultPreemption
from berth.plugins.interface import BuiltIn
from berth.plugins.profile import Profile


class Cohort:
    def __init__(self, pod: PodInfo, profile: Profile) -> None:
        assert pod.setback is not None
        self.pod = pod
        self.pods: dict[str, PodInfo] = {}
        self.rejecters = [profile.plugins[name] for name in pod.setback.plugins if name in profile.plugins]
        # A pod that was rejected as a whole, and not node by node, is not helped by a better node.
        self.seeks_node = pod.setback.stage == "Filter"
        self.door = door_of(pod, profile)
        self.requests = profile.checked_requests(pod)
        self.preempts = pod.shape.spec.preemption_policy != "Never" and any(
            isinstance(plugin, DefaultPreemption) for plugin in profile.post_filter
        )

    @property
    def likeness(self) -> Hashable:
        """A user's plugin may tell pods apart by name, and what a claim waits on can change."""
        pod = self.pod
        assert pod.setback is not None
        alike = all(isinstance(plugin, BuiltIn) for plugin in self.rejecters) and not pod.shape.spec.volumes
        return pod.shape, pod.setback.plugins, pod.setback.message, None if alike else pod.key
