"""The default filters, one node and one pod at a time, with no arrays and no caches."""

from berth.model.node import (
    LEGACY_REGION,
    LEGACY_ZONE,
    REGION,
    UNSCHEDULABLE,
    ZONE,
    Taint,
    may_schedule_onto,
    tolerated,
)
from berth.model.selectors import as_selector
from berth.model.storage import (
    NO_PROVISIONER,
    SELECTED_NODE,
    CSINode,
    PersistentVolume,
    PersistentVolumeClaim,
    StorageClass,
)


def feasible_nodes(cluster, pod):
    placed = placed_pods(cluster)
    return [
        name for name, node in sorted(cluster.nodes.items()) if objector(cluster, pod, node, placed) is None
    ]


def placed_pods(cluster):
    """Pairs of a pod and its node."""
    pods = cluster.pods.values()
    return [(pod, cluster.nodes[pod.node]) for pod in pods if pod.holds_room and pod.node in cluster.nodes]


def objector(cluster, pod, node, placed):
    """The first plugin that rejects the node, with its nominated pods or without them."""
    nominated = [
        (other, node)
        for other in cluster.pods.values()
        if other.pending and other.nominated == node.name
        if other.key != pod.key and other.shape.priority >= pod.shape.priority
    ]
    for pods in [placed + nominated, placed] if nominated else [placed]:
        for name, passes in FILTERS.items():
            if not passes(cluster, pod, node, pods):
                return name
    return None


def neighbours(node, pods):
    return [other for other, place in pods if place.name == node.name]


def matches_node(pod, node):
    spec = pod.pod.spec
    required = spec.affinity.node_affinity.required
    labelled = all(node.labels.get(key) == value for key, value in spec.node_selector.items())
    return labelled and (required is None or required.matches(node.name, node.labels))


def schedulable(cluster, pod, node, pods):
    return not node.cordoned or tolerated(Taint(UNSCHEDULABLE, "NoSchedule"), pod.pod.spec.tolerations)


def ports_free(cluster, pod, node, pods):
    return not any(
        mine[:2] == theirs[:2]
        and (mine.address == theirs.address or "0.0.0.0" in (mine.address, theirs.address))
        for mine in pod.shape.host_ports
        for other in neighbours(node, pods)
        for theirs in other.shape.host_ports
    )


def has_room(cluster, pod, node, pods):
    return all(
        amount + sum(other.shape.requests.get(resource, 0) for other in neighbours(node, pods))
        <= node.allocatable.get(resource, 0)
        for resource, amount in pod.shape.requests.items()
    )


def claims_of(cluster, pod):
    sources = [volume.persistent_volume_claim for volume in pod.pod.spec.volumes]
    keys = [f"{pod.shape.namespace}/{source.claim_name}" for source in sources if source]
    return [cluster.all(PersistentVolumeClaim).get(key) for key in keys]


def claims_free(cluster, pod, node, pods):
    return all(
        claim is not None
        and not (
            "ReadWriteOncePod" in claim.spec.access_modes
            and any(claim in claims_of(cluster, other) for other, _ in pods)
        )
        for claim in claims_of(cluster, pod)
    )


def attached(cluster, pod):
    for claim in filter(None, claims_of(cluster, pod)):
        if volume := cluster.all(PersistentVolume).get(claim.spec.volume_name):
            if volume.spec.csi:
                yield volume.spec.csi.driver, volume.spec.csi.volume_handle
        elif storage_class := cluster.all(StorageClass).get(claim.class_name):
            yield storage_class.provisioner, claim.key


def under_volume_limits(cluster, pod, node, pods):
    csi_node = cluster.all(CSINode).get(node.name)
    held = {volume for other in neighbours(node, pods) for volume in attached(cluster, other)}
    new = set(attached(cluster, pod)) - held
    return not any(
        any(volume[0] == driver.name for volume in new)
        and sum(volume[0] == driver.name for volume in held | new) > driver.allocatable.count
        for driver in (csi_node.spec.drivers if csi_node else ())
    )


def reaches(volume, node):
    required = volume.spec.node_affinity.required
    return required is None or required.matches(node.name, node.labels)


def servable(cluster, claim, node):
    if claim.is_bound:
        volume = cluster.all(PersistentVolume).get(claim.spec.volume_name)
        return volume is not None and reaches(volume, node)
    storage_class = cluster.all(StorageClass).get(claim.class_name)
    if claim.spec.volume_name or not storage_class or storage_class.volume_binding_mode == "Immediate":
        return False
    provisions = storage_class.provisioner != NO_PROVISIONER
    promises = [(choice, place.name) for other, place in placed_pods(cluster) for choice in other.volumes]
    selected = [name for choice, name in promises if choice.claim == claim.key and not choice.volume]
    if chosen := claim.metadata.annotations.get(SELECTED_NODE) or min(selected, default=None):
        return chosen == node.name and provisions

    def owners(volume):
        reference = volume.spec.claim_ref
        recorded = [f"{reference.namespace}/{reference.name}"] if reference else []
        return recorded + [choice.claim for choice, _ in promises if choice.volume == volume.key]

    large_enough = [
        volume
        for volume in cluster.all(PersistentVolume).values()
        if volume.class_name == claim.class_name and volume.size >= claim.size
    ]
    own = [volume for volume in large_enough if claim.key in owners(volume)]
    return provisions or any(
        reaches(each, node) for each in own[:1] or large_enough if own or not owners(each)
    )


def in_volume_zones(cluster, pod, node, pods):
    if not any(key in node.labels for key in (ZONE, REGION, LEGACY_ZONE, LEGACY_REGION)):
        return True
    volumes = [cluster.all(PersistentVolume).get(claim.spec.volume_name) for claim in claims_of(cluster, pod)]
    zoned = [volume.metadata.labels[ZONE] for volume in volumes if volume and ZONE in volume.metadata.labels]
    return all(node.labels.get(ZONE) in zones.split("__") for zones in zoned)


def counts_towards(pod, rule, node):
    return (rule.node_affinity_policy == "Ignore" or matches_node(pod, node)) and (
        rule.node_taints_policy == "Ignore" or may_schedule_onto(node.taints, pod.pod.spec.tolerations)
    )


def peers_on(pod, selector, node, pods):
    others = [other for other in neighbours(node, pods) if other.shape.namespace == pod.shape.namespace]
    return [other for other in others if selector.matches(other.shape.labels)]


def evenly_spread(cluster, pod, node, pods):
    rules = [
        each
        for each in pod.pod.spec.topology_spread_constraints
        if each.when_unsatisfiable == "DoNotSchedule"
    ]
    placed = placed_pods(cluster)
    for rule in rules:
        if rule.topology_key not in node.labels:
            return False
        selector, counts = as_selector(rule.label_selector), {}
        for other in cluster.nodes.values():
            if all(each.topology_key in other.labels for each in rules) and counts_towards(pod, rule, other):
                before = peers_on(pod, selector, other, placed)
                # Upstream leaves terminating pods out of its count, but not out of its corrections to it.
                correction = len(peers_on(pod, selector, other, pods)) - len(before)
                domain = other.labels[rule.topology_key]
                counts[domain] = (
                    counts.get(domain, 0) + sum(not peer.terminating for peer in before) + correction
                )
        fewest = min(counts.values()) if len(counts) >= rule.min_domains else 0
        if (
            counts.get(node.labels[rule.topology_key], 0) + selector.matches(pod.shape.labels) - fewest
            > rule.max_skew
        ):
            return False
    return True


def selected(cluster, term, pod):
    return term.pods.matches(
        pod.shape.labels, pod.shape.namespace, cluster.namespace_labels(pod.shape.namespace)
    )


def together(term, first, second):
    key = term.topology_key
    return key in first.labels and first.labels[key] == second.labels.get(key)


def terms_of(pod, kind):
    return [term for term in pod.shape.affinity_terms if term.kind == kind]


def objections_to(cluster, pod, pods):
    return [
        (term, place)
        for other, place in pods
        for term in terms_of(other, "anti-affinity")
        if selected(cluster, term, pod) and term.topology_key in place.labels
    ]


def in_good_company(cluster, pod, node, pods):
    wanted, unwanted = terms_of(pod, "affinity"), terms_of(pod, "anti-affinity")
    if not (wanted or unwanted or objections_to(cluster, pod, placed_pods(cluster))):
        return True
    company = [place for other, place in pods if all(selected(cluster, term, other) for term in wanted)]
    is_first = all(selected(cluster, term, pod) for term in wanted) and not any(
        term.topology_key in place.labels for term in wanted for place in company
    )
    return (
        all(term.topology_key in node.labels for term in wanted)
        and (is_first or all(any(together(term, place, node) for place in company) for term in wanted))
        and not any(
            selected(cluster, term, other) and together(term, place, node)
            for term in unwanted
            for other, place in pods
        )
        and not any(together(term, place, node) for term, place in objections_to(cluster, pod, pods))
    )


FILTERS = {
    "NodeUnschedulable": schedulable,
    "TaintToleration": lambda cluster, pod, node, pods: may_schedule_onto(
        node.taints, pod.pod.spec.tolerations
    ),
    "NodeAffinity": lambda cluster, pod, node, pods: matches_node(pod, node),
    "NodePorts": ports_free,
    "NodeResourcesFit": has_room,
    "VolumeRestrictions": claims_free,
    "NodeVolumeLimits": under_volume_limits,
    "VolumeBinding": lambda cluster, pod, node, pods: all(
        servable(cluster, each, node) for each in claims_of(cluster, pod)
    ),
    "VolumeZone": in_volume_zones,
    "PodTopologySpread": evenly_spread,
    "InterPodAffinity": in_good_company,
}
