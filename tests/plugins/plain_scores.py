"""The default scores and preemption, in plain integers, one node at a time."""

import math

from berth.model.node import HOSTNAME, ZONE, tolerated, zone_of
from berth.model.pod import TopologySpreadConstraint
from berth.model.policy import PodDisruptionBudget, Service
from berth.model.selectors import as_selector, selector_for
from tests.support.oracle import (
    counts_towards,
    neighbours,
    objector,
    peers_on,
    placed_pods,
    selected,
    terms_of,
    together,
)


def scores(cluster, pod, names):
    """By node, each plugin's weighted score, without the zeros."""
    nodes, pods = [cluster.nodes[name] for name in names], placed_pods(cluster)
    by_plugin = {
        "TaintToleration": [3 * (100 - score) for score in scaled([disliked(pod, node) for node in nodes])],
        "NodeAffinity": [2 * score for score in scaled([preferred(pod, node) for node in nodes])],
        "NodeResourcesFit": [least_allocated(pod, node, pods) for node in nodes],
        "NodeResourcesBalancedAllocation": [balance(pod, node, pods) for node in nodes],
        "ImageLocality": [locality(cluster, pod, node) for node in nodes],
        "PodTopologySpread": [2 * score for score in spreading(cluster, pod, nodes, pods)],
        "InterPodAffinity": [2 * score for score in attraction(cluster, pod, nodes, pods)],
    }
    return {
        name: {plugin: each[index] for plugin, each in by_plugin.items() if each[index]}
        for index, name in enumerate(names)
    }


def scaled(raw):
    return [100 * each // max(raw) if max(raw) else 0 for each in raw]


def disliked(pod, node):
    soft = [taint for taint in node.taints if taint.effect == "PreferNoSchedule"]
    return sum(not tolerated(taint, pod.pod.spec.tolerations) for taint in soft)


def preferred(pod, node):
    terms = pod.pod.spec.affinity.node_affinity.preferred
    return sum(term.weight for term in terms if term.preference.matches(node.name, node.labels))


def least_allocated(pod, node, pods):
    total = 0
    for resource in ("cpu", "memory"):
        used = sum(each.shape.scored_requests[resource] for each in [pod, *neighbours(node, pods)])
        total += max(node.allocatable[resource] - used, 0) * 100 // node.allocatable[resource]
    return total // 2


def balance(pod, node, pods):
    if not pod.shape.requests.keys() & {"cpu", "memory"}:
        return 0
    everyone = [pod, *neighbours(node, pods)]
    cpu, memory = (
        min(1, sum(each.shape.requests.get(resource, 0) for each in everyone) / node.allocatable[resource])
        for resource in ("cpu", "memory")
    )
    return int((1 - abs(cpu - memory) / 2) * 100)


def locality(cluster, pod, node):
    def size_on(other):
        wanted = pod.pod.spec.containers[0].image
        return sum(image.size_bytes for image in other.node.status.images if wanted in image.names)

    share = sum(size_on(other) > 0 for other in cluster.nodes.values()) / len(cluster.nodes)
    low, high = 23 * 2**20, 1000 * 2**20
    return 100 * (min(max(int(size_on(node) * share), low), high) - low) // (high - low)


def soft_constraints(cluster, pod):
    if written := pod.pod.spec.topology_spread_constraints:
        soft = [rule for rule in written if rule.when_unsatisfiable == "ScheduleAnyway"]
        return [(rule, as_selector(rule.label_selector)) for rule in soft]
    labels = {}
    for service in cluster.all(Service).values():
        selects = service.spec.selector.items() <= pod.shape.labels.items()
        labels |= (
            service.spec.selector if selects and service.metadata.namespace == pod.shape.namespace else {}
        )
    defaults = [
        TopologySpreadConstraint(skew, key, "ScheduleAnyway") for skew, key in ((3, HOSTNAME), (5, ZONE))
    ]
    return [(rule, selector_for(labels)) for rule in defaults] if labels else []


def spreading(cluster, pod, nodes, pods):
    constraints, strict = soft_constraints(cluster, pod), bool(pod.pod.spec.topology_spread_constraints)

    def labelled(node):
        return not strict or all(rule.topology_key in node.labels for rule, _ in constraints)

    def domain(node, rule):
        return (
            zone_of(node.labels)
            if not strict and rule.topology_key == ZONE
            else node.labels.get(rule.topology_key)
        )

    scored = [node for node in nodes if labelled(node)]
    if not constraints or not scored:
        return [0] * len(nodes)
    crowding = dict.fromkeys((node.name for node in scored), 0.0)
    for rule, selector in constraints:
        weight = math.log(len({domain(node, rule) for node in scored}) + 2)
        counted = [
            node for node in cluster.nodes.values() if labelled(node) and counts_towards(pod, rule, node)
        ]
        for node in scored:
            if domain(node, rule) is not None:
                same = [other for other in counted if domain(other, rule) == domain(node, rule)]
                hosts = [node] if rule.topology_key == HOSTNAME else same
                peers = sum(
                    not peer.terminating for host in hosts for peer in peers_on(pod, selector, host, pods)
                )
                crowding[node.name] += peers * weight + (rule.max_skew - 1)
    rounded = {name: math.floor(value + 0.5) for name, value in crowding.items()}
    least, most = min(rounded.values()), max(rounded.values())
    by_name = {name: 100 * (most + least - value) // most if most else 100 for name, value in rounded.items()}
    return [by_name.get(node.name, 0) for node in nodes]


def attraction(cluster, pod, nodes, pods):
    pulls = []
    for other, place in pods:
        own = [term for term in terms_of(pod, "preference") if selected(cluster, term, other)]
        theirs = terms_of(other, "preference") + terms_of(other, "affinity")
        pulls += [(term, place) for term in own + [term for term in theirs if selected(cluster, term, pod)]]
    raw = [sum(term.weight or 1 for term, place in pulls if together(term, place, node)) for node in nodes]
    span = max(raw) - min(raw)
    return [int(100 * ((each - min(raw)) / span)) if span else 0 for each in raw]


def cheapest_victims(cluster, pod, names):
    """By node, the victims on those of the named nodes that are tied for the least harm."""
    found = {}
    for name in names:
        if victims := victims_on(cluster, pod, cluster.nodes[name]):
            found[name] = victims
    least = min((harm for harm, _ in found.values()), default=None)
    return {name: victims for name, (harm, victims) in found.items() if harm == least}


def victims_on(cluster, pod, node):
    placed = placed_pods(cluster)
    lesser = [other for other in neighbours(node, placed) if other.shape.priority < pod.shape.priority]
    lesser.sort(key=lambda other: (-other.shape.priority, other.started_at, other.key))

    def fits_without(gone):
        return objector(cluster, pod, node, [pair for pair in placed if pair[0] not in gone]) is None

    if not lesser or not fits_without(lesser):
        return None
    protected = []
    for budget in cluster.all(PodDisruptionBudget).values():
        selector = as_selector(budget.spec.selector)
        in_namespace = [other for other in lesser if other.shape.namespace == budget.metadata.namespace]
        protected += [other for other in in_namespace if selector.matches(other.shape.labels)][
            budget.status.disruptions_allowed :
        ]
    victims = lesser
    for spared in sorted(lesser, key=lambda other: other not in protected):
        if fits_without(rest := [other for other in victims if other is not spared]):
            victims = rest
    harm = (
        sum(victim in protected for victim in victims),
        victims[0].shape.priority,
        sum(victim.shape.priority + 2**31 for victim in victims),
        len(victims),
        -victims[0].started_at.timestamp(),
    )
    return harm, [victim.key for victim in victims]
