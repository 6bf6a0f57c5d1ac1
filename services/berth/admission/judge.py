"""Checks a proposal against what has happened since its basis. A conflict is an ordinary value."""

from collections.abc import Container
from typing import assert_never

from berth.model import records
from berth.model.budgets import blocking_budget
from berth.model.cluster import Cluster
from berth.model.records import Decision, Proposal, ends_reservation
from berth.model.state import PodInfo


def objection_to(proposal: Proposal, cluster: Cluster, just_heard: Container[str]) -> str | None:
    """Why the proposal must be refused, or None."""
    if not _is_well_formed(proposal) or not proposal.epoch <= proposal.basis <= cluster.seq:
        return "it is malformed"
    # Each requeue and each binding cycle stands alone. Anything else may rest on what came before it.
    stands_alone = proposal.service == "hints" or ends_reservation(proposal.decisions[0])
    if not stands_alone and proposal.basis < cluster.epochs[proposal.service].refused_seq:
        return "it rests on a refused proposal"
    for decision in proposal.decisions:
        if isinstance(decision, records.Tainted | records.Evicted) and decision.silence:
            heartbeat = cluster.heartbeats.get(decision.node)
            if decision.node in just_heard or (heartbeat and heartbeat.seq > proposal.basis):
                return "the node has been heard from"
        if reason := _objection(decision, proposal, cluster):
            return reason
    return None


def _is_well_formed(proposal: Proposal) -> bool:
    """Its decisions are judged against one state, so none may disturb what another is judged on."""
    match proposal.decisions:
        case (records.Nominated(), *_) | ():
            return False
        case (_,):
            return True
        case (records.Unschedulable() as parked, records.Nominated() as nominated, *rest):
            if parked.pod != nominated.pod:
                return False
        case _:
            rest = list(proposal.decisions)
    return all(isinstance(each, records.Tainted | records.Untainted | records.Evicted) for each in rest)


def _objection(decision: Decision, proposal: Proposal, cluster: Cluster) -> str | None:
    if isinstance(decision, records.Tainted | records.Untainted):
        node = cluster.nodes.get(decision.node)
        return "the node is gone" if node is None else None
    pod = cluster.pods.get(decision.pod)
    if pod is None or pod.uid != decision.uid:
        return "the pod is gone"
    match decision:
        case records.Bound() | records.Reserved():
            return _against_attempt(decision, pod, proposal) or _against_node(
                decision, pod, proposal, cluster
            )
        case records.Unschedulable() | records.Failed() | records.Gated():
            return _against_attempt(decision, pod, proposal)
        case records.Nominated():
            return None if decision.node in cluster.nodes else "the node is gone"
        case records.Requeued():
            parked = pod.standing == "parked" and pod.setback and pod.setback.seq <= proposal.basis
            return None if parked else "the pod is not parked"
        case records.Evicted():
            return _against_eviction(decision, pod, proposal, cluster)
        case _:
            assert_never(decision)


def _against_attempt(decision: Decision, pod: PodInfo, proposal: Proposal) -> str | None:
    expected = "reserved" if ends_reservation(decision) else "queued"
    if pod.standing != expected:
        return f"the pod is {pod.standing}"
    if pod.spec_seq > _decided_at(pod, proposal):
        return "the pod has changed"
    return "the pod is terminating" if pod.terminating else None


def _against_node(
    placement: records.Placement, pod: PodInfo, proposal: Proposal, cluster: Cluster
) -> str | None:
    node = cluster.nodes.get(placement.node)
    if node is None:
        return "the node is gone"
    if node.spec_seq > _decided_at(pod, proposal):
        return "the node has changed"
    requested = cluster.on(node.name).requested
    for resource, amount in pod.shape.requests.items():
        after = requested.get(resource, 0) + (0 if pod.holds_room else amount)
        if after > node.allocatable.get(resource, 0) and resource not in placement.unchecked:
            return f"the node is short of {resource}"
    return None


def _decided_at(pod: PodInfo, proposal: Proposal) -> int:
    """A reserved pod's node was chosen before Permit and PreBind ran, however long they took."""
    return pod.bound_seq if pod.standing == "reserved" else proposal.basis


def _against_eviction(
    eviction: records.Evicted, pod: PodInfo, proposal: Proposal, cluster: Cluster
) -> str | None:
    if pod.node != eviction.node:
        return "the pod is not on that node"
    if pod.terminating:
        return "the pod is terminating"
    if proposal.service == "descheduler" and (budget := blocking_budget(cluster, pod)):
        return f"disruption budget {budget.key} is spent"
    return None
