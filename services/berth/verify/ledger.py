"""Books of its own on who holds what, so that a fault in the judge or in the fold's sums shows."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from berth.model.cluster import Cluster
from berth.model.pod import Pod
from berth.model.records import Applied, Bound, Placement, Record, Undone
from berth.model.resources import amounts
from berth.model.state import Change, PodChange, PodInfo
from berth.verify.findings import Fault, fault_in


class Ledger:
    def __init__(self, cluster: Cluster) -> None:
        self.bindings = 0
        self._cluster = cluster
        self._held: dict[str, Counter[str]] = defaultdict(Counter)
        # By pod, the record that placed it. Zero stands for one from before the journal was trimmed.
        self._placed_by: dict[str, int] = {}
        for pod in cluster.pods.values():
            self._count(pod, 1)
            if pod.node and pod.standing != "reserved":
                self._placed_by[pod.key] = pod.bound_seq

    def enter(self, record: Record, changes: Sequence[Change]) -> Fault | None:
        """Takes in a record that has just been folded."""
        for change in changes:
            if isinstance(change, PodChange):
                self._count(change.old, -1)
                self._count(change.new, 1)
                if change.new is None:
                    self._placed_by.pop(change.subject.key, None)
        problem = None
        match record:
            case Placement(advisory=False):
                problem = self._placed_again(record) or self._overcommitted(record)
                if isinstance(record, Bound):
                    self.bindings += 1
                    self._placed_by[record.pod] = record.seq
            case Undone(decision="Bound") if self._placed_by.pop(record.pod, None) != record.undoes:
                problem = f"record {record.undoes} is not the pod's binding"
            case Applied(object=Pod() as pod) if pod.spec.node_name:
                self._placed_by.setdefault(pod.key, record.seq)
        return fault_in(record, problem) if problem else None

    def _placed_again(self, placement: Placement) -> str | None:
        if (seq := self._placed_by.get(placement.pod)) is None:
            return None
        earlier = f"record {seq}" if seq else "an earlier record"
        return f"the pod is bound twice: {earlier} placed it, and no Undone followed"

    def _overcommitted(self, placement: Placement) -> str | None:
        if (node := self._cluster.nodes.get(placement.node)) is None:
            return "there is no such node"
        held, allocatable = (
            self._held[node.name],
            amounts(node.node.status.allocatable or node.node.status.capacity),
        )
        for resource in self._cluster.pods[placement.pod].shape.requests:
            room = allocatable.get(resource, 0)
            if held[resource] > room and resource not in placement.unchecked:
                unit = "m" if resource == "cpu" else ""
                return f"it overcommits the node: {held[resource]}{unit} of {room}{unit} {resource}"
        return None

    def _count(self, pod: PodInfo | None, sign: int) -> None:
        if pod is not None and pod.holds_room:
            held = self._held[pod.node]
            for resource, amount in pod.shape.requests.items():
                held[resource] += sign * amount
            if not held["pods"]:
                del self._held[pod.node]
