"""Which changes could let in a pod that topology spread rejected."""

from collections.abc import Hashable, Iterator

from berth.model.pod import TopologySpreadConstraint
from berth.model.selectors import filed_under, looked_up_by
from berth.model.state import Change, NodeChange, PodChange, PodInfo
from berth.plugins.departures import before_and_after, changed_labels, is_own, on_nodes
from berth.plugins.node_rules import Selecting
from berth.plugins.spread_constraints import SPREAD_OWNERS, Spread, spread_of

PEER_DEFINING_KINDS = ("Service", *SPREAD_OWNERS)


def hard_spreads(pod: PodInfo) -> list[Spread]:
    written = pod.shape.spec.topology_spread_constraints
    return [spread_of(rule, pod.shape) for rule in written if rule.when_unsatisfiable == "DoNotSchedule"]


def watches(pod: PodInfo) -> Iterator[Hashable]:
    namespace, spreads = pod.shape.namespace, hard_spreads(pod)
    yield "taints"
    if not spreads:
        # It was rejected by a default constraint, whose selector depends on other objects.
        yield from ((namespace, None), (namespace, "peers"), "labels")
    for spread in spreads:
        yield spread.key
        yield from ((namespace, anchor) for anchor in filed_under(spread.selector))
    if pod.shape.required_nodes:
        yield from (key for key, _ in Selecting((pod.shape.required_nodes,)).labels_read())


def topics(change: Change) -> Iterator[Hashable]:
    if isinstance(change, PodChange):
        for other in on_nodes(change):
            yield from ((other.shape.namespace, anchor) for anchor in looked_up_by(other.shape.labels))
    elif isinstance(change, NodeChange):
        if keys := changed_labels(change):
            yield from ("labels", *keys)
        if change.old and change.new and change.old.taints != change.new.taints:
            yield "taints"
    elif change.subject.kind in PEER_DEFINING_KINDS:
        yield (change.subject.metadata.namespace, "peers")


def could_help(pod: PodInfo, change: Change, defaults: tuple[TopologySpreadConstraint, ...]) -> bool:
    spreads = hard_spreads(pod)
    if isinstance(change, NodeChange):
        rules = [spread.rule for spread in spreads] or [
            rule for rule in defaults if rule.when_unsatisfiable == "DoNotSchedule"
        ]
        return _after_node_change(pod, rules, change)
    if not spreads:
        return is_own(pod, change) or not set(watches(pod)).isdisjoint(topics(change))
    if not isinstance(change, PodChange):
        return False
    if is_own(pod, change):
        return change.old is not None and _after_own_change(change.old, change.subject, spreads)
    return any(_counted(change.old, pod, each) != _counted(change.new, pod, each) for each in spreads)


def _after_node_change(pod: PodInfo, rules: list[TopologySpreadConstraint], change: NodeChange) -> bool:
    """A node counts only if it has every topology key."""
    keys = [rule.topology_key for rule in rules]
    versions = before_and_after(change)
    if not any(all(key in node.labels for key in keys) for node in versions):
        return False
    if len(versions) == 1:
        return True
    old, new = versions
    wanted = pod.shape.required_nodes
    return (
        old.taints != new.taints
        or not set(keys).isdisjoint(changed_labels(change))
        or (
            wanted is not None
            and wanted.matches(old.name, old.labels) != wanted.matches(new.name, new.labels)
        )
    )


def _after_own_change(old: PodInfo, new: PodInfo, spreads: list[Spread]) -> bool:
    tolerates_more = old.shape.spec.tolerations != new.shape.spec.tolerations
    return any(
        (tolerates_more and spread.rule.node_taints_policy == "Honor")
        or spread.selector.matches(old.shape.labels) != spread.selector.matches(new.shape.labels)
        for spread in spreads
    )


def _counted(other: PodInfo | None, pod: PodInfo, spread: Spread) -> tuple[str, bool] | None:
    """Where the other pod counts as a peer, and whether it is there yet."""
    if other is None or not other.counts_on or other.shape.namespace != pod.shape.namespace:
        return None
    if (other.holds_room and other.terminating) or not spread.selector.matches(other.shape.labels):
        return None
    return other.counts_on, other.holds_room
