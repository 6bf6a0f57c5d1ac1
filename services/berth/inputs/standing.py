"""The events that set up a cluster as it stands: where the replay of a trimmed journal starts."""

from collections.abc import Iterator
from datetime import timedelta

from msgspec.structs import replace

from berth.admission.listening import NODE_LEASES
from berth.model.cluster import Cluster
from berth.model.events import Apply, Event, StartSync
from berth.model.kinds import AnyObject
from berth.model.meta import ObjectMeta
from berth.model.node import Lease, Node, NodeCondition
from berth.model.pod import Pod
from berth.model.state import PodInfo
from berth.replay.recorded import BRACKET_SOURCE


def events_for(cluster: Cluster) -> Iterator[Event]:
    """Earlier bindings and evictions become facts. Timers and silence start anew."""
    # What the end of a full sync deletes is journaled, so a partial one will do.
    yield from (StartSync(source=source) for source in cluster.syncs if source != BRACKET_SOURCE)
    for reference in cluster.references():
        kind, key = reference
        held = _as_reported(cluster.pods[key]) if kind == "Pod" else held_by(cluster, kind, key)
        sent = undefaulted(held) if reference in cluster.awaiting_defaults else held
        yield Apply(sent, source=cluster.sources.get(reference, ""))
    yield from map(heartbeat_of, cluster.heartbeats)


def silent_nodes_as_down(cluster: Cluster) -> Iterator[Event]:
    return (Apply(unreachable(node.node)) for node in cluster.nodes.values() if node.silent)


def unreachable(node: Node) -> Node:
    """As the node controller leaves it. With its old version, admission would take it for a duplicate."""
    ready = node.status.condition("Ready") or NodeCondition("Ready", "True")
    others = (each for each in node.status.conditions if each.type != "Ready")
    status = replace(node.status, conditions=(*others, replace(ready, status="Unknown")))
    return replace(node, metadata=replace(node.metadata, resource_version=""), status=status)


def held_by(cluster: Cluster, kind: str, key: str) -> AnyObject:
    held = cluster.find(kind, key)
    assert isinstance(held, AnyObject)
    return held


def heartbeat_of(node: str) -> Apply:
    return Apply(Lease(ObjectMeta(node, namespace=NODE_LEASES)))


def undefaulted(provisional: AnyObject) -> AnyObject:
    """With the priority that admission lent it, a pod would pass for one that needs no more defaults."""
    if isinstance(provisional, Pod):
        return replace(provisional, spec=replace(provisional.spec, priority=None))
    return provisional


def _as_reported(info: PodInfo) -> Pod:
    pod = info.pod
    if info.node and info.standing != "reserved":
        pod = replace(pod, spec=replace(pod.spec, node_name=info.node))
    if info.evicted_at and not pod.metadata.deletion_timestamp:
        deadline = info.evicted_at + timedelta(seconds=pod.spec.termination_grace_period_seconds)
        pod = replace(pod, metadata=replace(pod.metadata, deletion_timestamp=deadline))
    return pod
