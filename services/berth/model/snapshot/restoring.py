"""From what a snapshot holds to the fold."""

from collections import Counter, OrderedDict

from msgspec.structs import asdict, replace

from berth.model.cluster import Cluster, Heartbeat, Occupancy, Sync
from berth.model.pod import Pod
from berth.model.shape import Shape, shape_of
from berth.model.snapshot import stored
from berth.model.state import Epoch, HeldTaint, NodeInfo, PodInfo, Setback


def restored(state: stored.State) -> Cluster:
    cluster = Cluster()
    cluster.seq, cluster.time, cluster.config = state.seq, state.time, state.config
    cluster.epochs = {service: Epoch(**asdict(epoch)) for service, epoch in state.epochs.items()}

    _restore_pods(cluster, state)
    cluster.nodes = {entry.node.key: _node(entry) for entry in state.nodes}
    for held, seq in state.objects:
        cluster.objects[held.kind][held.key] = held
        cluster.applied_seqs[held.kind, held.key] = seq
    cluster.orphaned_at = state.orphaned_at

    cluster.listened, cluster.listening, cluster.doubt = state.listened, state.listening, state.doubt
    cluster.input_ended, cluster.ticked_at = state.input_ended, state.ticked_at
    cluster.heartbeats = {node: Heartbeat(*beat) for node, beat in state.heartbeats.items()}

    cluster.syncs = {
        source: Sync(sync.full, dict.fromkeys(sync.unlisted)) for source, sync in state.syncs.items()
    }
    cluster.sources = dict(state.sources)
    cluster.promised_seconds = state.promised_seconds
    cluster.awaiting_defaults = dict.fromkeys(state.awaiting_defaults)
    cluster.deleted_uids = OrderedDict(state.deleted_uids)
    cluster.offsets, cluster.skipped = state.offsets, Counter(state.skipped)
    return cluster


def _restore_pods(cluster: Cluster, state: stored.State) -> None:
    shapes: dict[int, Shape] = {}
    pods = []
    for entry in state.pods:
        pod = _pod(entry, state.shapes[entry.shape])
        if entry.shape not in shapes:
            shapes[entry.shape] = shape_of(pod)
        pods.append(_pod_info(entry, pod, shapes[entry.shape]))

    cluster.occupancy = {node: Occupancy({}, dict.fromkeys(names, 0)) for node, names in state.summed.items()}
    for position in state.indexed:
        cluster.put_pod(pods[position].key, pods[position])
    cluster.pods = {info.key: info for info in pods}


def _pod(entry: stored.PodInfo, shape: stored.Shape) -> Pod:
    metadata = replace(
        entry.metadata,
        namespace=shape.namespace,
        labels=shape.labels,
        owner_references=shape.owner_references,
    )
    spec = replace(shape.spec, node_name=entry.node_name) if entry.node_name else shape.spec
    return Pod(metadata, spec, entry.status)


def _pod_info(entry: stored.PodInfo, pod: Pod, shape: Shape) -> PodInfo:
    return PodInfo(
        key=pod.metadata.key,
        pod=pod,
        shape=shape,
        standing=entry.standing,
        arrived_at=entry.arrived_at,
        arrived_seq=entry.arrived_seq,
        spec_seq=entry.spec_seq,
        node=entry.node,
        placed_at=entry.placed_at,
        bound_seq=entry.bound_seq,
        volumes=entry.volumes,
        attempts=entry.attempts,
        setback=Setback(**asdict(entry.setback)) if entry.setback else None,
        nominated=entry.nominated,
        nominated_seq=entry.nominated_seq,
        evicted_at=entry.evicted_at,
        evicted_seq=entry.evicted_seq,
        preempted=entry.preempted,
    )


def _node(entry: stored.NodeInfo) -> NodeInfo:
    held_taints = tuple(HeldTaint(**asdict(held)) for held in entry.held_taints)
    return NodeInfo(
        entry.node.key,
        entry.node,
        entry.allocatable,
        held_taints,
        entry.taints,
        entry.arrived_at,
        entry.spec_seq,
    )
