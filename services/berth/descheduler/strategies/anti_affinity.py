"""Evicts pods that share a topology domain with a pod that they must keep away from."""

from collections import Counter, defaultdict
from functools import cache, partial

import numpy as np

from berth.descheduler.cycle import Turn
from berth.descheduler.pods import by_node, by_selector, least_important_first, selects, shunned_by
from berth.descheduler.strategy import ScopedStrategy
from berth.engine.arrays import Indexes, Mask
from berth.model.shape import PodSelector
from berth.model.state import PodInfo

Term = tuple[PodSelector, str]


class RemovePodsViolatingInterPodAntiAffinity(ScopedStrategy, frozen=True):
    def run(self, turn: Turn) -> None:
        pods = self.in_scope(turn.pods)
        shunning = [pod for pod in pods if pod.shape.spec.affinity.pod_anti_affinity.required]
        shunned = Shunned(turn, pods, shunning)
        for on_node in by_node(shunning).values():
            for pod in least_important_first(on_node):
                if key := shunned.shared_key(pod):
                    message = f"it shares its {key} with a pod that it must keep away from"
                    if turn.evict(pod, message, partial(shunned.clear_nodes, pod)):
                        shunned.move(pod, turn.landing)


class Shunned:
    """For each term, how many of the pods that it selects are in each domain."""

    def __init__(self, turn: Turn, pods: list[PodInfo], shunning: list[PodInfo]) -> None:
        self._turn = turn
        self._terms_of = cache(shunned_by)
        self._domains = cache(self._domains_of)
        self._counts: dict[Term, Counter[int]] = {}
        self._counted_in: defaultdict[str, list[Term]] = defaultdict(list)
        terms = dict.fromkeys(term for pod in shunning for term in self._terms_of(pod.shape))
        selected = by_selector(pods, (selector for selector, _ in terms))
        for term in terms:
            selector, key = term
            nodes = turn.fleet.rows_under(selected[selector])
            self._counts[term] = Counter(self._domains(key)[nodes].tolist())
            for pod in selected[selector]:
                self._counted_in[pod.key].append(term)

    def shared_key(self, pod: PodInfo) -> str | None:
        """The topology key of a term that the pod violates."""
        for selector, key in self._terms_of(pod.shape):
            if self._counts[selector, key][self._domains(key)[self._turn.row_of(pod)]] > selects(
                selector, pod
            ):
                return key
        return None

    def clear_nodes(self, pod: PodInfo) -> Mask:
        clear = np.ones(len(self._turn.fleet), np.bool_)
        for selector, key in self._terms_of(pod.shape):
            domains = self._domains(key)
            own = domains[self._turn.row_of(pod)] if selects(selector, pod) else -1
            taken = [
                domain for domain, count in self._counts[selector, key].items() if count > (domain == own)
            ]
            clear &= np.isin(domains, taken, invert=True)
        return clear

    def move(self, pod: PodInfo, landing: int | None) -> None:
        for selector, key in self._counted_in[pod.key]:
            counts, domains = self._counts[selector, key], self._domains(key)
            counts[domains[self._turn.row_of(pod)]] -= 1
            if landing is not None:
                counts[domains[landing]] += 1

    def _domains_of(self, key: str) -> Indexes:
        """A node that lacks the key is a domain of its own."""
        fleet = self._turn.fleet
        return np.where(fleet.domains(key) < 0, len(fleet) + np.arange(len(fleet)), fleet.domains(key))
