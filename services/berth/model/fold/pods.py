"""How records change pods."""

from typing import assert_never

from msgspec.structs import replace

from berth.model import records
from berth.model.cluster import Cluster
from berth.model.pod import Pod
from berth.model.records import Stage
from berth.model.shape import Shape, shape_of
from berth.model.state import PodChange, PodInfo, Setback

PodDecision = (
    records.Reserved
    | records.Bound
    | records.Gated
    | records.Unschedulable
    | records.Failed
    | records.Nominated
    | records.Requeued
    | records.Evicted
)


def applied(cluster: Cluster, key: str, pod: Pod) -> PodChange:
    shape, now, seq = shape_of(pod), cluster.time, cluster.seq
    old = cluster.pods.get(key)
    if old is None:
        new = PodInfo(key, pod, shape, "queued", now, seq, seq, nominated=pod.status.nominated_node_name)
    else:
        new = replace(old, pod=pod, shape=shape)
        if _schedules_differently(old.shape, shape):
            new = replace(new, spec_seq=seq, standing="queued" if old.standing == "advised" else old.standing)
        # The cluster's echo of berth's own nomination leaves it berth's, so that it can still be undone.
        reported = pod.status.nominated_node_name
        if not new.node and reported not in (old.pod.status.nominated_node_name, old.nominated):
            new = replace(new, nominated=reported, nominated_seq=0)

    # An event that names no node does not unbind a pod. One that names a node has the last word.
    if node := pod.spec.node_name:
        placed_at = new.placed_at if new.node == node and new.placed_at else now
        bound_seq = new.bound_seq if new.node == node else 0
        new = replace(
            new, standing="placed", node=node, placed_at=placed_at, bound_seq=bound_seq, nominated=""
        )
    if pod.status.phase in ("Succeeded", "Failed"):
        new = replace(new, standing="finished", nominated="")
    elif new.standing == "finished":
        new = replace(new, standing="placed" if new.node else "queued")
    return cluster.put_pod(key, new)


def _schedules_differently(old: Shape, new: Shape) -> bool:
    return old is not new and (old.spec, old.labels, old.controller) != (new.spec, new.labels, new.controller)


def decided(cluster: Cluster, decision: PodDecision) -> list[PodChange]:
    pod = cluster.pods[decision.pod]
    if (new := after(cluster, pod, decision)) is pod:
        return []
    changes = [cluster.put_pod(pod.key, new)]
    if isinstance(decision, records.Nominated):
        nominees = cluster.nominees[decision.node]
        changes += [_unnominate(cluster, nominees[key]) for key in decision.displaced if key in nominees]
    return changes


def after(cluster: Cluster, pod: PodInfo, decision: PodDecision) -> PodInfo:
    """The pod once the decision holds. The scheduler assumes this while it awaits the verdict."""
    if decision.advisory:
        # Advice changes nothing in the cluster, but the pod must not be tried again and again.
        return replace(pod, standing="advised") if isinstance(decision, records.Bound) else pod
    now, seq = cluster.time, decision.seq

    match decision:
        case records.Bound() | records.Reserved():
            return replace(
                pod,
                standing="placed" if isinstance(decision, records.Bound) else "reserved",
                node=decision.node,
                placed_at=now,
                bound_seq=seq,
                volumes=decision.volumes,
                nominated="",
            )
        case records.Unschedulable():
            parked = _set_back(cluster, pod, decision.plugins, decision.message, decision.stage)
            return parked if decision.nominated == pod.nominated else replace(parked, nominated="")
        case records.Gated():
            return _set_back(cluster, pod, (decision.plugin,), decision.message, "PreEnqueue")
        case records.Failed():
            return replace(_set_back(cluster, pod, (decision.plugin,), decision.message, None), nominated="")
        case records.Requeued():
            return replace(pod, standing="queued")
        case records.Nominated():
            return replace(pod, nominated=decision.node, nominated_seq=seq)
        case records.Evicted():
            return replace(pod, evicted_at=now, evicted_seq=seq, preempted=bool(decision.preemptor))
        case _:
            assert_never(decision)


def _set_back(
    cluster: Cluster, pod: PodInfo, plugins: tuple[str, ...], message: str, stage: Stage | None
) -> PodInfo:
    return replace(
        _released(pod),
        standing="parked" if stage else "queued",
        attempts=pod.attempts + (stage != "PreEnqueue"),
        setback=Setback(cluster.seq, cluster.time, plugins, message, stage),
    )


def undone(cluster: Cluster, record: records.Undone) -> list[PodChange]:
    pod = cluster.pods[record.pod]
    if record.decision == "Nominated":
        return [_unnominate(cluster, pod)]
    if record.decision == "Evicted":
        return [cluster.put_pod(pod.key, replace(pod, evicted_at=None, evicted_seq=0, preempted=False))]
    message = f"its binding was undone: {record.reason}"
    return [cluster.put_pod(pod.key, _set_back(cluster, pod, (), message, None))]


def refused(cluster: Cluster, proposal: records.Proposal) -> list[PodChange]:
    """A reservation ends with its outcome, even if that is refused."""
    return [
        cluster.put_pod(pod.key, _released(pod))
        for decision in proposal.decisions
        if isinstance(decision, PodDecision) and records.ends_reservation(decision)
        if (pod := cluster.pods.get(decision.pod)) and pod.uid == decision.uid and pod.standing == "reserved"
    ]


def release_all(cluster: Cluster) -> list[PodChange]:
    """Permit and PreBind do not outlive the scheduler that ran them."""
    reserved = [pod for pod in cluster.pods.values() if pod.standing == "reserved"]
    return [cluster.put_pod(pod.key, _released(pod)) for pod in reserved]


def forget_advice(cluster: Cluster) -> list[PodChange]:
    """Under a new config, a binding may be more than advice."""
    advised = [pod for pod in cluster.pods.values() if pod.standing == "advised"]
    return [cluster.put_pod(pod.key, replace(pod, standing="queued")) for pod in advised]


def lose_nominations(cluster: Cluster, node: str) -> list[PodChange]:
    return [_unnominate(cluster, pod) for _, pod in sorted(cluster.nominees.get(node, {}).items())]


def _unnominate(cluster: Cluster, pod: PodInfo) -> PodChange:
    return cluster.put_pod(pod.key, replace(pod, nominated="", nominated_seq=0))


def _released(pod: PodInfo) -> PodInfo:
    return replace(pod, standing="queued", node="", placed_at=None, bound_seq=0, volumes=())
