"""`kubectl drain --ignore-daemonsets --force` on several nodes at once, through the Eviction API's rules."""

from collections import defaultdict, deque
from collections.abc import Sequence

from msgspec.structs import replace

from berth.model.budgets import Budgets
from berth.model.cluster import Cluster
from berth.model.node import Node
from berth.model.policy import BudgetStatus, PodDisruptionBudget
from berth.model.records import Evicted
from berth.model.state import Change, PodChange, PodInfo
from berth.standins.kubelets import is_dead
from berth.whatif.census import is_tied_to_its_node
from berth.whatif.outcomes import Blocker, DrainOutcome

# As in the DisruptionTarget condition of a pod that is drained.
REASON = "EvictionByEvictionAPI"


def cordoned(node: Node) -> Node:
    return replace(node, spec=replace(node.spec, unschedulable=True))


class Drain:
    """As kubectl does, it lists the pods once, and tries each again until its budget lets it go."""

    def __init__(self, cluster: Cluster, nodes: Sequence[str]) -> None:
        self.nodes = tuple(nodes)
        self._cluster = cluster
        self._started_at = self._progressed_at = cluster.time
        self._left = {pod.key: None for pod in self._movable() if not self._is_leaving(pod)}
        self._listed = len(self._left)
        self._allowed: deque[PodInfo] = deque()
        self._may_progress = True

    def observe(self, changes: Sequence[Change]) -> None:
        for change in changes:
            if type(change) is not PodChange:
                self._may_progress |= isinstance(change.subject, PodDisruptionBudget)
            elif change.subject.key in self._left:
                pod = change.new
                self._may_progress |= not (pod and pod.terminating)
                if pod is None or not pod.holds_room or pod.node not in self.nodes:
                    del self._left[change.subject.key]
                    self._progressed_at = self._cluster.time

    def next_eviction(self) -> Evicted | None:
        if self._may_progress and self._left and not self._allowed:
            self._may_progress = False
            budgets = Budgets(self._cluster)
            for pod in map(self._cluster.pods.__getitem__, self._left):
                if not (pod.terminating or budgets.blocking(pod)):
                    budgets.charge(pod)
                    self._allowed.append(pod)
        if not self._allowed:
            return None
        pod = self._allowed.popleft()
        return Evicted(pod.key, pod.uid, pod.node, REASON, "its node is being drained")

    def outcome(self) -> DrainOutcome:
        budgets = Budgets(self._cluster)
        pods_by_reason = defaultdict(list)
        for pod in map(self._cluster.pods.__getitem__, self._left):
            if not self._is_leaving(pod):
                pods_by_reason[_hindrance(pod, budgets)].append(pod.key)
        blockers = tuple(Blocker(reason, tuple(pods)) for reason, pods in pods_by_reason.items())
        seconds = None if blockers else (self._progressed_at - self._started_at).total_seconds()
        returned = [pod.key for pod in self._movable() if pod.key not in self._left and not pod.terminating]
        return DrainOutcome(self.nodes, self._listed, seconds, blockers, tuple(returned))

    def _is_leaving(self, pod: PodInfo) -> bool:
        """The input may never show the end of a terminating pod, but a live kubelet sees to it."""
        node = self._cluster.nodes.get(pod.node)
        return pod.terminating and not (node and is_dead(node))

    def _movable(self) -> list[PodInfo]:
        pods = (pod for node in self.nodes for pod in self._cluster.on(node).pods.values())
        return [pod for pod in pods if not is_tied_to_its_node(pod)]


def _hindrance(pod: PodInfo, budgets: Budgets) -> str:
    if pod.terminating:
        return f"node {pod.node} is down, so no kubelet ends its pods"
    budget, *others = budgets.covering(pod)
    if others:
        names = " and ".join(each.key for each in (budget, *others))
        return f"the Eviction API refuses a pod under several budgets: {names}"
    status = budget.status or BudgetStatus()
    return (
        f"PodDisruptionBudget {budget.key} allows no disruption "
        f"({status.current_healthy:,} healthy, and it needs {status.desired_healthy:,})"
    )
