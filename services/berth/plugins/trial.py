"""Asks the real plugins where pods would go, on a private copy of the placements."""

from msgspec.structs import replace

from berth.engine.placements import Placements
from berth.engine.view import Nodes
from berth.model.cluster import Cluster
from berth.model.state import PodInfo
from berth.plugins.cycle import Cycle, gate
from berth.plugins.interface import Handle, PluginError
from berth.plugins.profile import build_profiles


class Trial:
    """Good until the fold moves on. A pod of another scheduler is judged by the first profile."""

    def __init__(self, cluster: Cluster) -> None:
        self._placements = Placements(cluster)
        self._nodes = Nodes(self._placements)
        self._profiles = build_profiles(cluster.config.scheduler, Handle(cluster))

    def remove(self, pod: PodInfo) -> None:
        self._placements.put_pod(pod.key, None)

    def place(self, pod: PodInfo, node: str) -> None:
        self._placements.put_pod(pod.key, replace(pod, standing="placed", node=node))

    def cycle(self, pod: PodInfo) -> Cycle:
        profile = self._profiles.get(pod.shape.scheduler_name) or next(iter(self._profiles.values()))
        return Cycle(pod, profile, self._nodes)

    def would_bind(self, pod: PodInfo) -> bool:
        try:
            cycle = self.cycle(pod)
            return gate(pod, cycle.profile) is None and bool(cycle.feasible.any())
        except PluginError:
            return False
