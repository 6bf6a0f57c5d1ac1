"""The real plugins, on placements that follow the fold and can be changed for a moment."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy

from msgspec.structs import replace

from berth.explain.gaps import unchecked_rules
from berth.model.cluster import Cluster
from berth.model.pod import Pod, PodSpec
from berth.model.shape import shape_of
from berth.model.state import Change, NodeChange, NodeInfo, PodChange, PodInfo
from berth.plugins.cycle import Cycle
from berth.plugins.interface import Handle
from berth.plugins.profile import Profile, build_profiles
from berth.plugins.trial import Trial


class Bench(Trial):
    """Good for as long as it observes every change. It leaves out rules whose whole kind the input lacks."""

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self.cluster = cluster
        self._config = cluster.config
        self._supposed: dict[str, PodInfo | None] = {}

    def observe(self, changes: Iterable[Change]) -> None:
        if self._config is not self.cluster.config:
            self._config = self.cluster.config
            self._profiles = build_profiles(self._config.scheduler, Handle(self.cluster))
        for change in changes:
            if isinstance(change, PodChange):
                self.assume(change.subject.key, change.new)
            elif isinstance(change, NodeChange):
                self._placements.node_changed(change)
            else:
                self._placements.object_changed(change)

    def assume(self, key: str, pod: PodInfo | None) -> None:
        """Until the pod next changes."""
        self._placements.put_pod(key, pod)

    def schedules(self, pod: PodInfo) -> bool:
        return pod.shape.scheduler_name in self._profiles

    def profile_of(self, pod: PodInfo) -> Profile:
        return self._profiles.get(pod.shape.scheduler_name) or next(iter(self._profiles.values()))

    def cycle(self, pod: PodInfo) -> Cycle:
        profile = self.profile_of(pod)
        if unchecked := unchecked_rules(self.cluster, pod):
            profile = copy(profile)
            for point in ("pre_filter", "filter", "post_filter"):
                setattr(
                    profile, point, [each for each in getattr(profile, point) if each.name not in unchecked]
                )
            if "DefaultPreemption" in unchecked:
                pod = respecified(pod, replace(pod.pod.spec, priority=0))
        return Cycle(pod, profile, self._nodes)

    def strict_cycle(self, pod: PodInfo) -> Cycle:
        """As the scheduler runs it, taking the input for the whole cluster."""
        return super().cycle(pod)

    @contextmanager
    def supposing(self, pods: Mapping[str, PodInfo | None], node: NodeInfo | None = None) -> Iterator[None]:
        """None takes a pod away. The node is added, or takes the place of its namesake."""
        outer, self._supposed = self._supposed, self._supposed | dict(pods)
        # The node table knows a changed node by its `spec_seq`.
        change = node and NodeChange(self.cluster.nodes.get(node.name), replace(node, spec_seq=-1))
        if change:
            self._placements.node_changed(change)
        for key, pod in pods.items():
            self._placements.put_pod(key, pod)
        try:
            yield
        finally:
            self._supposed = outer
            for key in pods:
                self._placements.put_pod(key, outer.get(key, self.cluster.pods.get(key)))
            if change:
                self._placements.node_changed(NodeChange(change.new, change.old))


def respecified(pod: PodInfo, spec: PodSpec) -> PodInfo:
    changed = Pod(pod.pod.metadata, spec)
    return replace(pod, pod=changed, shape=shape_of(changed))


def unplaced(pod: PodInfo) -> PodInfo:
    return replace(pod, standing="queued", node="", volumes=())
