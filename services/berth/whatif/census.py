"""Counts a cluster's pods by the workload that a person would name."""

from collections import Counter, defaultdict
from collections.abc import Container
from dataclasses import dataclass, field

import numpy as np

from berth.model.cluster import Cluster, Reference
from berth.model.node import zone_of
from berth.model.pod import MIRROR_POD
from berth.model.resources import is_extended
from berth.model.state import PodInfo
from berth.model.workloads import ReplicaSet
from berth.standins.kubelets import is_dead
from berth.standins.pods import POD_TEMPLATE_HASH, is_active, owner_of

TIED_TO_NODES = ("DaemonSet", "Node")


def is_tied_to_its_node(pod: PodInfo) -> bool:
    owner = pod.shape.controller
    return (owner is not None and owner.kind in TIED_TO_NODES) or MIRROR_POD in pod.pod.metadata.annotations


def workload_of(cluster: Cluster, pod: PodInfo) -> Reference:
    kind, key = owner = owner_of(pod) or ("Pod", pod.key)
    if kind != "ReplicaSet":
        return owner
    if replica_set := cluster.all(ReplicaSet).get(key):
        above = replica_set.metadata.controller
        return (above.kind, f"{pod.shape.namespace}/{above.name}") if above else owner
    deployment, _, suffix = key.rpartition("-")
    return ("Deployment", deployment) if pod.shape.labels.get(POD_TEMPLATE_HASH) == suffix else owner


@dataclass
class Replicas:
    """`stuck` are on dead nodes."""

    serving: list[PodInfo] = field(default_factory=list)
    pending: list[PodInfo] = field(default_factory=list)
    stuck: list[PodInfo] = field(default_factory=list)

    @property
    def active(self) -> int:
        return len(self.serving) + len(self.pending)


def dead_nodes(cluster: Cluster) -> set[str]:
    return {name for name, node in cluster.nodes.items() if is_dead(node)}


def census(cluster: Cluster) -> dict[Reference, Replicas]:
    dead = dead_nodes(cluster)
    workloads: defaultdict[Reference, Replicas] = defaultdict(Replicas)
    for pod in cluster.pods.values():
        if pod.holds_room and pod.node in dead:
            workloads[workload_of(cluster, pod)].stuck.append(pod)
        elif is_active(pod):
            replicas = workloads[workload_of(cluster, pod)]
            (replicas.serving if pod.holds_room else replicas.pending).append(pod)
    return dict(workloads)


def zone_skew(cluster: Cluster, workloads: dict[Reference, Replicas]) -> int:
    """The widest gap between one workload's fullest and emptiest zone, among zones that take pods."""
    zones = {name: zone_of(node.labels) for name, node in cluster.nodes.items()}
    open_zones = {zones[name] for name, node in cluster.nodes.items() if not (node.cordoned or is_dead(node))}
    widest = 0
    for (kind, _), replicas in workloads.items():
        if kind not in (*TIED_TO_NODES, "Pod"):
            counts = Counter(zones.get(pod.node) for pod in replicas.serving)
            by_zone = [counts[zone] for zone in (open_zones | counts.keys()) - {None}]
            widest = max(widest, max(by_zone, default=0) - min(by_zone, default=0))
    return widest


def stranded(cluster: Cluster, in_use: Container[str]) -> dict[str, int]:
    """What is free on live nodes in use, where no size of pod that requests it would fit."""
    nodes = [node for name, node in cluster.nodes.items() if name in in_use and not is_dead(node)]
    shapes = {pod.shape: None for pod in cluster.pods.values() if not is_tied_to_its_node(pod)}
    resources = sorted({resource for shape in shapes for resource in shape.requests})
    sizes = {tuple(shape.requests.get(resource, 0) for resource in resources) for shape in shapes}
    free = np.array(
        [
            [
                max(node.allocatable.get(each, 0) - cluster.on(node.name).requested.get(each, 0), 0)
                for each in resources
            ]
            for node in nodes
        ],
        np.float64,
    ).reshape(len(nodes), len(resources))
    usable = np.zeros(free.shape, np.bool_)
    for size in np.array(list(sizes), np.float64):
        usable |= np.outer((free >= size).all(axis=1), size > 0)
    totals = (free * ~usable).sum(axis=0).tolist()
    return {
        resource: int(total)
        for resource, total in zip(resources, totals, strict=True)
        if resource in ("cpu", "memory") or is_extended(resource)
    }
