from collections import Counter
from collections.abc import Callable

import numpy as np

from berth.engine.arrays import Indexes, Mask, Numbers
from berth.engine.groups import Matching
from berth.engine.lineup import Lineup
from berth.engine.suppositions import VictimsLeave
from berth.engine.view import Nodes
from berth.model.meta import Count
from berth.model.policy import BudgetStatus, PodDisruptionBudget
from berth.model.selectors import as_selector
from berth.model.shape import PodSelector
from berth.model.state import PodInfo
from berth.plugins.diagnosis import Diagnosis, summarise
from berth.plugins.interface import Arguments, BuiltIn, Preemption
from berth.plugins.scores import break_tie


class DefaultPreemption(BuiltIn):
    """Makes room by evicting less important pods. Every node is tried at once, so none is sampled."""

    class Args(Arguments, frozen=True):
        min_candidate_nodes_percentage: Count = 10
        min_candidate_nodes_absolute: Count = 100

    def post_filter(self, pod: PodInfo, nodes: Nodes, diagnosis: Diagnosis) -> Preemption:
        if pod.shape.spec.preemption_policy == "Never":
            return Preemption(pod.nominated, note="preemption: not eligible due to preemptionPolicy=Never.")
        if _awaits_its_victims(pod, nodes, diagnosis):
            note = "preemption: not eligible due to a terminating pod on the nominated node."
            return Preemption(pod.nominated, note=note)

        placements, worth_trying = nodes.placements, diagnosis.preemption_helps
        reasons = Counter({"Preemption is not helpful for scheduling": int((~worth_trying).sum())})
        if worth_trying.any() and any(
            priority < pod.shape.priority for priority in placements.placed.priorities
        ):
            placements.lineup.refresh(len(nodes))
            victims = VictimsLeave(
                placements, (placements.lineup.priorities < pod.shape.priority) & worth_trying
            )
            has_victims = np.logical_or.reduce(victims.gone)
            emptied = diagnosis.retry(nodes.supposing(victims), among=has_victims)
            if emptied.feasible.any():
                return self._choose(pod, nodes, diagnosis, victims, emptied.feasible)
            reasons += emptied.reasons()
            worth_trying = worth_trying & ~has_victims
        reasons["No preemption victims found for incoming pod"] = int(worth_trying.sum())
        return Preemption(note=f"preemption: {summarise(len(nodes), reasons)}")

    def _choose(
        self, pod: PodInfo, nodes: Nodes, diagnosis: Diagnosis, victims: VictimsLeave, candidates: Mask
    ) -> Preemption:
        """On each node, reprieve as many as possible: first those a budget protects, each by importance."""
        lineup, view = nodes.placements.lineup, nodes.supposing(victims)
        protected = self._past_their_budgets(nodes, victims.gone)
        for in_turn in (victims.gone & protected & candidates, victims.gone & ~protected & candidates):
            for rank in np.flatnonzero(in_turn.any(axis=1)).tolist():
                victims.toggle(rank, in_turn[rank], gone=False)
                victims.toggle(rank, in_turn[rank] & ~diagnosis.passes(view), gone=True)

        tied = _least_harmful(victims.gone & candidates, protected, lineup)
        if not tied.any():
            return Preemption()
        row = break_tie(pod, nodes, tied)
        slots = lineup.slots[victims.gone[:, row], row].tolist()
        return Preemption(nodes[row].name, tuple(nodes.placements.placed.pods[slot] for slot in slots))

    def _past_their_budgets(self, nodes: Nodes, gone: Mask) -> Mask:
        """On each node, the would-be victims that come after a budget's allowance is used up."""
        placed, lineup = nodes.placements.placed, nodes.placements.lineup
        protected = np.zeros_like(gone)
        for budget in self.cluster.all(PodDisruptionBudget).values():
            selector, namespace = as_selector(budget.spec.selector), budget.metadata.namespace
            status = budget.status or BudgetStatus()
            if not selector.requirements or status.disruptions_allowed >= len(gone):
                continue
            slots = placed.slots(Matching((PodSelector(selector, (namespace,)),)))
            if not selector.anchors():
                slots = slots[[bool(placed.pods[slot].shape.labels) for slot in slots.tolist()]]
            if status.disrupted_pods:
                counted = [placed.slot_of.get(f"{namespace}/{name}", 0) for name in status.disrupted_pods]
                slots = slots[~np.isin(slots, counted)]
            slots = slots[gone[lineup.rank_of_slot[slots], placed.rows[slots]]]
            slots = slots[np.lexsort((lineup.rank_of_slot[slots], placed.rows[slots]))]
            rows = placed.rows[slots]
            place_on_node = np.arange(len(rows)) - np.searchsorted(rows, rows)
            over = place_on_node >= status.disruptions_allowed
            protected[lineup.rank_of_slot[slots[over]], rows[over]] = True
        return protected


def _least_harmful(gone: Mask, protected: Mask, lineup: Lineup) -> Mask:
    """The nodes that are tied for the cheapest victims."""
    costs: list[Callable[[Indexes, Mask], Numbers]] = [
        lambda rows, gone: np.count_nonzero(gone & protected.take(rows, axis=1), axis=0) * 1.0,
        lambda rows, gone: lineup.priorities[gone.argmax(axis=0), rows],
        lambda rows, gone: np.where(gone, lineup.priorities.take(rows, axis=1) + 2**31, 0).sum(axis=0),
        lambda rows, gone: np.count_nonzero(gone, axis=0) * 1.0,
        lambda rows, gone: -lineup.start_times[gone.argmax(axis=0), rows],
    ]
    tied: Mask = np.logical_or.reduce(gone)
    for cost in costs if protected.any() else costs[1:]:
        if len(rows := np.flatnonzero(tied)) > 1:
            paid = cost(rows, gone.take(rows, axis=1))
            tied[rows[paid != paid.min()]] = False
    return tied


def _awaits_its_victims(pod: PodInfo, nodes: Nodes, diagnosis: Diagnosis) -> bool:
    row = nodes.placements.nodes.row_of.get(pod.nominated)
    if row is None or not diagnosis.preemption_helps[row]:
        return False
    return any(
        other.shape.priority < pod.shape.priority and _is_being_preempted(other)
        for other in nodes.pods_on(row)
    )


def _is_being_preempted(pod: PodInfo) -> bool:
    marked = pod.pod.status.condition("DisruptionTarget")
    by_cluster = marked is not None and (marked.status, marked.reason) == ("True", "PreemptionByScheduler")
    return pod.preempted or (pod.terminating and by_cluster)
