"""Decisions that await their verdicts. The scheduler goes on as if they had been accepted."""

from collections import deque
from collections.abc import Sequence

from msgspec.structs import replace

from berth.model.cluster import Cluster
from berth.model.fold.pods import PodDecision, after
from berth.model.records import Evicted, Nominated
from berth.model.state import PodInfo


class Assumptions:
    """Methods that change what is assumed return the keys of the pods concerned."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._unanswered: deque[tuple[int, PodDecision]] = deque()
        self._decisions_by_pod: dict[str, list[PodDecision]] = {}

    def __len__(self) -> int:
        return len(self._unanswered)

    def add(self, number: int, decisions: Sequence[PodDecision]) -> list[str]:
        keys = []
        for decision in decisions:
            self._unanswered.append((number, decision))
            for key in _concerned(decision):
                self._decisions_by_pod.setdefault(key, []).append(decision)
                keys.append(key)
        return keys

    def accepted(self, number: int) -> None:
        """The fold has just taken in the next decision of this proposal."""
        if self._unanswered and self._unanswered[0][0] == number:
            for key in _concerned(self._unanswered.popleft()[1]):
                decisions = self._decisions_by_pod[key]
                del decisions[0]
                if not decisions:
                    del self._decisions_by_pod[key]

    def abandon(self) -> list[str]:
        keys = list(self._decisions_by_pod)
        self._unanswered.clear()
        self._decisions_by_pod.clear()
        return keys

    def pod(self, key: str) -> PodInfo | None:
        pod = self._cluster.pods.get(key)
        if pod is not None:
            for decision in self._decisions_by_pod.get(key, ()):
                pod = self._assuming(pod, decision)
        return pod

    def _assuming(self, pod: PodInfo, decision: PodDecision) -> PodInfo:
        """A decision that the pod has outrun will be refused, so it is not assumed."""
        if isinstance(decision, Nominated) and decision.pod != pod.key:
            return (
                replace(pod, nominated="")
                if pod.nominated == decision.node and not decision.advisory
                else pod
            )
        expected = "parked" if isinstance(decision, Nominated) else "queued"
        applies = pod.holds_room if isinstance(decision, Evicted) else pod.standing == expected
        return after(self._cluster, pod, decision) if applies and pod.uid == decision.uid else pod


def _concerned(decision: PodDecision) -> tuple[str, ...]:
    return (decision.pod, *decision.displaced) if isinstance(decision, Nominated) else (decision.pod,)
