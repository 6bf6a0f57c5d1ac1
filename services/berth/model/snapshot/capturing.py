"""From the fold to what a snapshot holds."""

from msgspec.structs import asdict, replace

from berth.model.cluster import Cluster
from berth.model.kinds import AnyObject
from berth.model.snapshot import stored
from berth.model.state import NodeInfo, PodInfo


def captured(cluster: Cluster) -> stored.State:
    examples = {info.shape: info for info in cluster.pods.values()}
    shape_positions = {shape: position for position, shape in enumerate(examples)}
    return stored.State(
        seq=cluster.seq,
        time=cluster.time,
        config=cluster.config,
        epochs={service: stored.Epoch(**asdict(epoch)) for service, epoch in cluster.epochs.items()},
        shapes=[_shape(info) for info in examples.values()],
        pods=[_pod(info, shape_positions[info.shape]) for info in cluster.pods.values()],
        nodes=[_node(info) for info in cluster.nodes.values()],
        objects=[(_object(cluster, *reference), seq) for reference, seq in cluster.applied_seqs.items()],
        indexed=_indexed(cluster),
        summed={node: list(occupancy.requested) for node, occupancy in cluster.occupancy.items()},
        orphaned_at=cluster.orphaned_at,
        listened=cluster.listened,
        listening=cluster.listening,
        input_ended=cluster.input_ended,
        doubt=cluster.doubt,
        ticked_at=cluster.ticked_at,
        heartbeats={node: (beat.seq, beat.listened) for node, beat in cluster.heartbeats.items()},
        syncs={source: stored.Sync(sync.full, list(sync.unlisted)) for source, sync in cluster.syncs.items()},
        sources=list(cluster.sources.items()),
        promised_seconds=cluster.promised_seconds,
        awaiting_defaults=list(cluster.awaiting_defaults),
        # An OrderedDict's order is not that of the dict beneath it, which is what an encoder reads.
        deleted_uids=dict(cluster.deleted_uids.items()),
        offsets=cluster.offsets,
        skipped=cluster.skipped,
    )


def _shape(info: PodInfo) -> stored.Shape:
    shape = info.shape
    return stored.Shape(shape.spec, shape.namespace, shape.labels, info.pod.metadata.owner_references)


def _pod(info: PodInfo, shape: int) -> stored.PodInfo:
    return stored.PodInfo(
        shape=shape,
        metadata=replace(info.pod.metadata, namespace="", labels={}, owner_references=()),
        status=info.pod.status,
        standing=info.standing,
        arrived_at=info.arrived_at,
        arrived_seq=info.arrived_seq,
        spec_seq=info.spec_seq,
        node_name=info.pod.spec.node_name,
        node=info.node,
        placed_at=info.placed_at,
        bound_seq=info.bound_seq,
        volumes=info.volumes,
        attempts=info.attempts,
        setback=stored.Setback(**asdict(info.setback)) if info.setback else None,
        nominated=info.nominated,
        nominated_seq=info.nominated_seq,
        evicted_at=info.evicted_at,
        evicted_seq=info.evicted_seq,
        preempted=info.preempted,
    )


def _node(info: NodeInfo) -> stored.NodeInfo:
    held_taints = tuple(stored.HeldTaint(**asdict(held)) for held in info.held_taints)
    return stored.NodeInfo(
        info.node, info.allocatable, held_taints, info.taints, info.arrived_at, info.spec_seq
    )


def _object(cluster: Cluster, kind: str, key: str) -> AnyObject:
    found = cluster.objects[kind][key]
    assert isinstance(found, AnyObject)
    return found


def _indexed(cluster: Cluster) -> list[int]:
    positions = {key: position for position, key in enumerate(cluster.pods)}
    indexes = [*(occupancy.pods for occupancy in cluster.occupancy.values()), *cluster.nominees.values()]
    return [positions[key] for index in indexes for key in index]
