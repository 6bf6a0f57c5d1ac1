"""What a partial dump lacks, what that leaves unchecked, and the command that would fetch it."""

import shlex
from collections.abc import Iterable, Iterator

from berth.engine.claims import claim_keys
from berth.explain.answers import Gap
from berth.model.cluster import Cluster, Reference
from berth.model.state import PodInfo
from berth.model.storage import PersistentVolumeClaim
from berth.wording import a_few, some

# The kinds that bear on placement, as kubectl names them.
_RESOURCES = {
    "Node": "nodes",
    "Namespace": "namespaces",
    "PersistentVolumeClaim": "pvc",
    "PersistentVolume": "pv",
    "StorageClass": "storageclasses",
    "CSINode": "csinodes",
    "PriorityClass": "priorityclasses",
    "RuntimeClass": "runtimeclasses",
    "PodDisruptionBudget": "pdb",
    "Service": "services",
    "ReplicaSet": "replicasets",
    "StatefulSet": "statefulsets",
    "ReplicationController": "replicationcontrollers",
}
_SPREAD_OWNERS = ("ReplicaSet", "StatefulSet", "ReplicationController")
# Only the claims tell which of the others are needed.
_STORAGE = ("PersistentVolumeClaim", "PersistentVolume", "StorageClass", "CSINode")
_NAMESPACED = ("PersistentVolumeClaim", "PodDisruptionBudget", "Service", *_SPREAD_OWNERS)
RULES_BY_KIND = {
    "PersistentVolumeClaim": ("VolumeBinding", "VolumeZone", "VolumeRestrictions", "NodeVolumeLimits"),
    "PersistentVolume": ("VolumeBinding", "VolumeZone", "NodeVolumeLimits"),
    "StorageClass": ("VolumeBinding",),
    "CSINode": ("NodeVolumeLimits",),
    "Namespace": ("InterPodAffinity",),
    "PriorityClass": ("DefaultPreemption",),
}
_UNNAMED_NEEDS = {
    "CSINode": "so the nodes' limits on volumes are unknown",
    "StorageClass": "so the default class of its claim is unknown",
    "Namespace": "and its pod affinity selects namespaces by their labels",
}


def is_absent(cluster: Cluster, kind: str) -> bool:
    return not (cluster.nodes if kind == "Node" else cluster.objects[kind])


def fetch(kind: str, keys: Iterable[str] = ()) -> str:
    """With no keys, the command that lists the whole kind. Keys share one namespace."""
    located = [key.rpartition("/") for key in keys]
    scope = [] if kind not in _NAMESPACED else ["-n", located[0][0]] if located else ["-A"]
    names = [name for _, _, name in located]
    return shlex.join(["kubectl", "get", _RESOURCES[kind], *names, *scope, "-o", "yaml"])


def absent_kind(kind: str, consequence: str, unchecked: tuple[str, ...] = ()) -> Gap:
    command = fetch_all(_STORAGE) if kind == _STORAGE[0] else fetch(kind)
    return Gap(kind, f"There is no {kind} at all, {consequence}.", command, unchecked)


def unchecked_rules(cluster: Cluster, pod: PodInfo) -> set[str]:
    return {
        rule
        for kind, _ in references(cluster, pod)
        if is_absent(cluster, kind)
        for rule in RULES_BY_KIND.get(kind, ())
    }


def gaps_for(cluster: Cluster, pod: PodInfo) -> list[Gap]:
    gaps = list(gaps_in(cluster))
    missing: dict[str, list[str]] = {}
    for kind, key in dict.fromkeys(references(cluster, pod)):
        if cluster.find(kind, key) is None and (key or is_absent(cluster, kind)):
            missing.setdefault(kind, []).extend([key] if key else [])
    for kind, keys in missing.items():
        rules = RULES_BY_KIND.get(kind, ())
        effect = ", so its default spreading is not scored" if kind in _SPREAD_OWNERS else ""
        if is_absent(cluster, kind):
            gaps.append(
                absent_kind(
                    kind, f"and the pod needs {a_few(keys)}{effect}" if keys else _UNNAMED_NEEDS[kind], rules
                )
            )
        else:
            text = f"The pod needs {kind} {a_few(keys)}, which the input lacks{effect}."
            gaps.append(Gap(kind, text, fetch(kind, keys)))
    return gaps


def gaps_in(cluster: Cluster) -> Iterator[Gap]:
    """Those that bear on every pod."""
    unknown = sorted(name for name in cluster.occupancy if name not in cluster.nodes)
    if not cluster.nodes:
        yield absent_kind("Node", "so no rule about nodes could be checked")
    elif unknown:
        text = f"Pods run on {some(len(unknown), 'node')} that the input lacks: {a_few(unknown)}."
        yield Gap("Node", text, fetch("Node"))
    # Only the API server gives a resourceVersion, and a real cluster has pods in several namespaces.
    first = next((pod for pod in cluster.pods.values() if pod.pod.metadata.resource_version), None)
    if first and all(pod.shape.namespace == first.shape.namespace for pod in cluster.pods.values()):
        text = (
            f"Every pod is in namespace {first.shape.namespace}. "
            "If the cluster has others, its nodes are fuller than they look here."
        )
        yield Gap("Pod", text, "kubectl get pods -A -o yaml")


def other_absent_kinds(cluster: Cluster, gaps: Iterable[Gap]) -> tuple[str, ...]:
    named = {*_SPREAD_OWNERS, "RuntimeClass", *(gap.kind for gap in gaps)}
    if _STORAGE[0] in named and is_absent(cluster, _STORAGE[0]):
        named.update(_STORAGE)
    return tuple(kind for kind in _RESOURCES if kind not in named and is_absent(cluster, kind))


def fetch_all(kinds: Iterable[str]) -> str:
    return f"kubectl get {','.join(_RESOURCES[kind] for kind in kinds)} -A -o yaml"


def references(cluster: Cluster, pod: PodInfo) -> Iterator[Reference]:
    """The objects that the rules read for this pod. An empty key stands for any of the kind."""
    spec, owner = pod.shape.spec, pod.shape.controller
    for key in claim_keys(pod):
        yield "PersistentVolumeClaim", key
        if claim := cluster.all(PersistentVolumeClaim).get(key):
            yield "CSINode", ""
            if claim.spec.volume_name:
                yield "PersistentVolume", claim.spec.volume_name
            elif claim.class_name or claim.spec.storage_class_name is None:
                yield "StorageClass", claim.class_name
    if spec.priority is None and spec.priority_class_name:
        yield "PriorityClass", spec.priority_class_name
    if spec.runtime_class_name and not pod.pod.metadata.resource_version:
        yield "RuntimeClass", spec.runtime_class_name
    for term in pod.shape.affinity_terms:
        selector = term.pods.namespace_selector if term.kind != "preference" else None
        if selector and any(each.key != "kubernetes.io/metadata.name" for each in selector.requirements):
            yield "Namespace", ""
    if owner and owner.kind in _SPREAD_OWNERS and not spec.topology_spread_constraints:
        yield owner.kind, f"{pod.shape.namespace}/{owner.name}"
