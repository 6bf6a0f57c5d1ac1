from collections import Counter
from collections.abc import Hashable, Iterator
from typing import Annotated

import msgspec
import numpy as np

from berth.engine.arrays import Mask, Numbers
from berth.engine.groups import Matching, Tagged, selects
from berth.engine.view import Nodes
from berth.model.cluster import Cluster
from berth.model.policy import Namespace
from berth.model.selectors import filed_under, looked_up_by
from berth.model.shape import AffinityTerm
from berth.model.state import Change, NodeChange, PodChange, PodInfo
from berth.plugins.departures import changed_labels, departed, is_own, on_nodes
from berth.plugins.interface import Arguments, BuiltIn, Check
from berth.plugins.node_rules import Selecting, having_labels
from berth.plugins.scores import MAX_SCORE, extremes

AFFINITY = "node(s) didn't match pod affinity rules"
ANTI_AFFINITY = "node(s) didn't match pod anti-affinity rules"
OTHERS_ANTI_AFFINITY = "node(s) didn't satisfy existing pods anti-affinity rules"


class InterPodAffinity(BuiltIn):
    """Affinity and anti-affinity in both directions: the pod's own terms, and running pods' towards it."""

    class Args(Arguments, frozen=True):
        hard_pod_affinity_weight: Annotated[int, msgspec.Meta(ge=0, le=100)] = 1
        ignore_preferred_terms_of_existing_pods: bool = False

    args: Args

    def filter(self, pod: PodInfo, nodes: Nodes) -> Iterator[Check]:
        attracting, repelling = _terms(pod, "affinity"), _terms(pod, "anti-affinity")
        if attracting:
            yield Check(self._accompanied(pod, attracting, nodes), AFFINITY)
        for term in repelling:
            alone = nodes.without_in_domain(Matching((term.pods,)), term.topology_key)
            yield Check(alone, ANTI_AFFINITY, preemption_helps=True)

        objectors = self._terms_towards(pod, nodes, required_anti=True)
        if nodes.suppositions and not (attracting or repelling) and not self._in_force(objectors, nodes):
            # kube-scheduler has by now dropped the plugin for this pod, and does not ask for nominated pods.
            return
        for holders, term, _ in objectors:
            welcome = nodes.without_in_domain(holders, term.topology_key)
            yield Check(welcome, OTHERS_ANTI_AFFINITY, preemption_helps=True)

    def _accompanied(self, pod: PodInfo, terms: list[AffinityTerm], nodes: Nodes) -> Mask:
        """Only a pod that matches every term is company. The first of its own kind needs none."""
        company = Matching(tuple(term.pods for term in terms))
        keys = [term.topology_key for term in terms]
        has_company = np.all([~nodes.without_in_domain(company, key) for key in keys], axis=0)
        if company.includes(pod, self.cluster):
            counts = np.any([nodes.label(key).ids > 0 for key in keys], axis=0)
            shift = nodes.shift(company)
            has_company |= counts[nodes.rows_of(company)].sum() + (0 if shift is None else shift) <= 0
        accompanied: Mask = has_company & nodes.selected_by(having_labels(keys))
        return accompanied

    def score(self, pod: PodInfo, nodes: Nodes, feasible: Mask) -> Numbers | int:
        pulls: list[tuple[Matching | Tagged, str, int]] = [
            (Matching((term.pods,)), term.topology_key, term.weight) for term in _terms(pod, "preference")
        ]
        if not pulls and self.args.ignore_preferred_terms_of_existing_pods:
            return 0
        for holders, term, copies in self._terms_towards(pod, nodes, required_anti=False):
            weight = self.args.hard_pod_affinity_weight if term.kind == "affinity" else term.weight
            pulls.append((holders, term.topology_key, weight * copies))
        if not pulls:
            return 0

        total = nodes.weigh_by_domain(pulls)
        lowest, highest = extremes(total, feasible)
        if highest == lowest:
            return 0
        total -= lowest
        total /= highest - lowest
        total *= MAX_SCORE
        return np.floor(total, out=total)

    def _terms_towards(
        self, pod: PodInfo, nodes: Nodes, *, required_anti: bool
    ) -> list[tuple[Tagged, AffinityTerm, int]]:
        """Other pods' terms that select this one: who holds each, the term, and how often each holds it."""
        headings = [(required_anti, anchor) for anchor in looked_up_by(pod.shape.labels)]
        return [
            (holders, holders.tag[0], holders.tag[1])
            for holders in nodes.tagged(_term_holders, headings)
            if selects(holders.tag[0].pods, pod, self.cluster)
        ]

    @staticmethod
    def _in_force(objectors: list[tuple[Tagged, AffinityTerm, int]], nodes: Nodes) -> bool:
        return any(
            nodes.label(term.topology_key).ids[nodes.rows_of(holders)].any() for holders, term, _ in objectors
        )

    def node_rule(self, pod: PodInfo) -> Selecting | None:
        keys = [term.topology_key for term in _terms(pod, "affinity")]
        return Selecting((having_labels(keys),)) if keys else None

    def watches(self, pod: PodInfo) -> Iterator[Hashable]:
        yield from ("Namespace", "node with pods")
        if _was_repelled(pod):
            yield "any node label"
        yield from (("repelled", anchor) for anchor in looked_up_by(pod.shape.labels))
        for term in pod.shape.affinity_terms:
            if term.kind != "preference":
                yield from (("sought", anchor) for anchor in filed_under(term.pods.labels))
                yield ("node label", term.topology_key)

    def topics(self, change: Change) -> Iterator[Hashable]:
        if isinstance(change, PodChange):
            for other in on_nodes(change):
                yield from (("sought", anchor) for anchor in looked_up_by(other.shape.labels))
            if gone := departed(change):
                yield from (
                    ("repelled", each)
                    for term in _terms(gone, "anti-affinity")
                    for each in filed_under(term.pods.labels)
                )
        elif isinstance(change, NodeChange):
            if change.old and change.new:
                for key in changed_labels(change):
                    yield from ("any node label", ("node label", key))
            elif self.cluster.on(change.subject.name).pods:
                yield "node with pods"
        elif isinstance(change.subject, Namespace):
            yield "Namespace"

    def could_help(self, pod: PodInfo, change: Change) -> bool:
        if not isinstance(change, PodChange):
            return not set(self.watches(pod)).isdisjoint(self.topics(change))
        if is_own(pod, change):
            return change.old is not None and change.old.shape.labels != change.subject.shape.labels

        def place_if_selected(other: PodInfo | None, terms: list[AffinityTerm]) -> tuple[str, bool] | None:
            if other and other.counts_on and all(selects(term.pods, other, self.cluster) for term in terms):
                return other.counts_on, other.holds_room
            return None

        if attracting := _terms(pod, "affinity"):
            before, after = (place_if_selected(other, attracting) for other in (change.old, change.new))
            # The last of its kind leaving makes this pod the first.
            if before != after and (
                after or all(selects(term.pods, pod, self.cluster) for term in attracting)
            ):
                return True
        if (gone := departed(change)) is None:
            return False
        return any(selects(term.pods, gone, self.cluster) for term in _terms(pod, "anti-affinity")) or any(
            selects(term.pods, pod, self.cluster) for term in _terms(gone, "anti-affinity")
        )


def _was_repelled(pod: PodInfo) -> bool:
    """If so, any label may matter, since any may be the topology key of the pod that repelled it."""
    return pod.setback is None or OTHERS_ANTI_AFFINITY in pod.setback.message


def _terms(pod: PodInfo, kind: str) -> list[AffinityTerm]:
    terms = pod.shape.affinity_terms
    return [term for term in terms if term.kind == kind] if terms else []


def _term_holders(pod: PodInfo, _: Cluster) -> list[tuple[Hashable, Hashable]]:
    if not pod.shape.affinity_terms:
        return []
    return [
        ((term.kind == "anti-affinity", anchor), (term, copies))
        for term, copies in Counter(pod.shape.affinity_terms).items()
        for anchor in filed_under(term.pods.labels)
    ]
