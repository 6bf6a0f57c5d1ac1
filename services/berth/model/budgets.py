"""Whether disruption budgets allow an eviction, by the rules of the Eviction API."""

from collections import Counter, defaultdict
from typing import NamedTuple
from weakref import WeakKeyDictionary

from berth.model.cluster import Cluster
from berth.model.policy import BudgetStatus, PodDisruptionBudget
from berth.model.selectors import SelectorIndex, as_selector
from berth.model.shape import Shape
from berth.model.state import PodInfo


class Budgets:
    """The budgets at one moment, less the evictions that berth has made since each was last reported."""

    def __init__(self, cluster: Cluster) -> None:
        self._budgets = dict(cluster.all(PodDisruptionBudget))
        self._selectors = {key: as_selector(budget.spec.selector) for key, budget in self._budgets.items()}
        self._indexes: defaultdict[str, SelectorIndex[str]] = defaultdict(SelectorIndex)
        for key, budget in self._budgets.items():
            self._indexes[budget.metadata.namespace].add(key, self._selectors[key])
        self._covering: dict[Shape, list[PodDisruptionBudget]] = {}
        self._spent: Counter[str] = Counter()

        for pod in [pod for pod in cluster.pods.values() if pod.evicted_seq]:
            for budget in self.covering(pod):
                if pod.evicted_seq > cluster.applied_seqs[budget.kind, budget.key]:
                    self._spent[budget.key] += _costs(pod, budget)

    def covering(self, pod: PodInfo) -> list[PodDisruptionBudget]:
        shape = pod.shape
        if shape not in self._covering:
            keys = sorted(self._indexes[shape.namespace].candidates(shape.labels))
            self._covering[shape] = [
                self._budgets[key] for key in keys if self._selectors[key].matches(shape.labels)
            ]
        return self._covering[shape]

    def blocking(self, pod: PodInfo) -> PodDisruptionBudget | None:
        if _is_exempt(pod) or not (budgets := self.covering(pod)):
            return None
        # The Eviction API refuses a pod that is under several budgets, whatever they allow.
        return None if len(budgets) == 1 and self._allows(budgets[0], pod) else budgets[0]

    def charge(self, evicted: PodInfo) -> None:
        for budget in self.covering(evicted):
            self._spent[budget.key] += _costs(evicted, budget)

    def _allows(self, budget: PodDisruptionBudget, pod: PodInfo) -> bool:
        status, spent = budget.status or BudgetStatus(), self._spent[budget.key]
        if _is_unready(pod) and (
            _always_allows_unready(budget) or status.current_healthy - spent >= status.desired_healthy > 0
        ):
            return True
        return status.disruptions_allowed > spent


def _is_exempt(pod: PodInfo) -> bool:
    return pod.pod.status.phase in ("Pending", "Succeeded", "Failed")


def _is_unready(pod: PodInfo) -> bool:
    """A kubelet always reports the condition. A pod written without it stays under its budget's guard."""
    ready = pod.pod.status.condition("Ready")
    return ready is not None and ready.status != "True"


def _always_allows_unready(budget: PodDisruptionBudget) -> bool:
    return budget.spec.unhealthy_pod_eviction_policy == "AlwaysAllow"


def _costs(pod: PodInfo, budget: PodDisruptionBudget) -> bool:
    wants_healthy = budget.status is not None and budget.status.desired_healthy > 0
    return not _is_exempt(pod) and not (
        _is_unready(pod) and (wants_healthy or _always_allows_unready(budget))
    )


class _Question(NamedTuple):
    budgets: Budgets
    pod: str
    seq: int
    number: int


_last_questions: WeakKeyDictionary[Cluster, _Question] = WeakKeyDictionary()


def blocking_budget(cluster: Cluster, pod: PodInfo) -> PodDisruptionBudget | None:
    """The budget that forbids the descheduler's eviction of this pod.

    Its evictions come in runs, so the count carries over if the last one's verdict is all that is new.
    """
    if not cluster.all(PodDisruptionBudget):
        return None
    number = cluster.epochs["descheduler"].last_number
    last = _last_questions.get(cluster)
    if last is not None and (last.seq + 1, last.number + 1) == (cluster.seq, number):
        budgets = last.budgets
        if cluster.pods[last.pod].evicted_seq == cluster.seq:
            budgets.charge(cluster.pods[last.pod])
    else:
        budgets = Budgets(cluster)
    _last_questions[cluster] = _Question(budgets, pod.key, cluster.seq, number)
    return budgets.blocking(pod)
