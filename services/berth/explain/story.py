"""Turns one folded record into lines of the stories of the pods and nodes that it concerns."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime

from msgspec import Struct

from berth.explain.cluster_message import message_of
from berth.explain.wording import taint_text
from berth.model import records
from berth.model.fold.pods import PodDecision
from berth.model.records import Record
from berth.model.state import Change, NodeChange, NodeInfo, PodChange, PodInfo
from berth.wording import a_few

# A kind, a key, and what happened to it.
Happening = tuple[str, str, str]


class StoryLine(Struct, frozen=True, gc=False):
    """`text` follows the name of its subject. `type` is the record's. `cause` is a wake-up's."""

    kind: str
    key: str
    seq: int
    time: datetime
    type: str
    text: str
    simulated: bool = False
    cause: int = 0
    detail: str = ""


def story_lines(
    record: Record,
    changes: Sequence[Change],
    *,
    replayed: bool = False,
    describe_cause: Callable[[int], str | None] = lambda _: None,
) -> list[StoryLine]:
    """`replayed` says that decisions are being made now, and were not read from a journal.

    `describe_cause` may give `description_of` an earlier record, by its `seq`.
    """
    cause = record.cause if isinstance(record, records.Requeued) else 0
    happenings = list(_happenings(record, changes, (cause and describe_cause(cause)) or f"record {cause}"))
    if not happenings or record.time is None:
        return []
    is_event = isinstance(record, records.Applied | records.Deleted)
    simulated = getattr(record, "simulated", False) if is_event else replayed
    advice = " (advice only)" if isinstance(record, records.BaseDecision) and record.advisory else ""
    return [
        StoryLine(kind, key, record.seq, record.time, type(record).__name__, text + advice, simulated, cause)
        for kind, key, text in happenings
    ]


def description_of(record: Record, changes: Sequence[Change]) -> str:
    """Any record in a few words, as the cause of something else."""
    for kind, key, text in _happenings(record, changes, "an earlier change"):
        return f"{kind.lower()} {key} {text}"
    match record:
        case records.Applied():
            return (
                f"{record.object.kind} {record.object.key} {'changed' if changes[0].old else 'was created'}"
            )
        case records.Deleted():
            return f"{record.kind} {record.key} was deleted"
        case records.Configured():
            return "the config changed"
        case records.Started():
            return f"the {record.service} service started"
        case records.Tick():
            return "the periodic retry came round"
        case _:
            return f"record {record.seq} ({type(record).__name__})"


def _happenings(record: Record, changes: Sequence[Change], cause: str) -> Iterator[Happening]:
    if isinstance(record, records.Applied | records.Deleted):
        for change in changes:
            if isinstance(change, PodChange) and (text := " and ".join(_pod_news(change, record))):
                yield "Pod", change.subject.key, text
            elif isinstance(change, NodeChange) and (
                text := " and ".join(_node_news(change.old, change.new))
            ):
                yield "Node", change.subject.name, text
    elif isinstance(record, records.Tainted):
        why = " after its heartbeats stopped" if record.silence else ""
        yield "Node", record.node, f"was tainted {taint_text(record.taint)}{why}"
    elif isinstance(record, records.Untainted):
        yield "Node", record.node, f"lost the taint {taint_text(record.taint)}"
    elif isinstance(record, PodDecision):
        yield from _decided(record, cause)
    elif isinstance(record, records.Undone):
        text = (
            f"had its {record.decision} (record {record.undoes}) undone: {record.reason or 'no reason given'}"
        )
        yield ("Pod", record.pod, text) if record.pod else ("Node", record.node, text)
    elif isinstance(record, records.Refused):
        for decision in record.proposal.decisions:
            if isinstance(decision, records.Placement | records.Evicted):
                what = "eviction from" if isinstance(decision, records.Evicted) else "binding to"
                yield "Pod", decision.pod, f"had its {what} {decision.node} refused: {record.reason}"


def _decided(decision: PodDecision, cause: str) -> Iterator[Happening]:
    key = decision.pod
    match decision:
        case records.Bound():
            yield "Pod", key, f"was bound to {decision.node}"
            yield "Node", decision.node, f"took {key}"
        case records.Reserved():
            yield "Pod", key, f"reserved room on {decision.node}"
        case records.Gated():
            yield "Pod", key, f"was gated: {decision.message}"
        case records.Unschedulable():
            yield "Pod", key, f"was unschedulable: {decision.message.partition(' preemption: ')[0]}"
        case records.Failed():
            yield "Pod", key, f"met an error: {decision.message}"
        case records.Requeued():
            yield "Pod", key, f"was woken{f' for {decision.plugin}' if decision.plugin else ''}: {cause}"
        case records.Nominated():
            victims = f", preempting {a_few(decision.victims)}" if decision.victims else ""
            yield "Pod", key, f"was nominated to {decision.node}{victims}"
            yield "Node", decision.node, f"is held for {key}{victims}"
            for other in decision.displaced:
                yield "Pod", other, f"lost its nomination on {decision.node} to {key}"
        case records.Evicted():
            why = f"({decision.reason})" + (f": {decision.message}" if decision.message else "")
            if decision.preemptor:
                yield "Pod", key, f"was preempted on {decision.node} by {decision.preemptor}"
            else:
                yield "Pod", key, f"was evicted from {decision.node} by {decision.service} {why}"
            yield "Node", decision.node, f"lost {key} {why}"


def only_takes_defaults(old: PodInfo, new: PodInfo, record: Record) -> bool:
    """At the end of the sync that a pod came in, admission journals it again with the cluster's defaults."""
    is_again = isinstance(record, records.Applied) and old.arrived_at == record.time and old.setback is None
    before, after = old.pod, new.pod
    return is_again and (before.metadata, before.status, old.node) == (after.metadata, after.status, new.node)


def _pod_news(change: PodChange, record: Record) -> Iterator[str]:
    old, new = change.old, change.new
    if old and new and only_takes_defaults(old, new, record):
        return
    if new is None:
        yield f"was deleted{f' from {old.node}' if old and old.node else ''}"
        return
    if old is None:
        yield f"appeared, already on {new.node}" if new.node else "appeared"
    elif new.node != old.node:
        yield f"was placed on {new.node} by the cluster"
    elif old.shape.spec.scheduling_gates and not new.shape.spec.scheduling_gates:
        yield "had its scheduling gates removed"
    elif new.spec_seq != old.spec_seq and new.shape.spec != old.shape.spec:
        yield "had its spec changed"
    elif new.shape.labels != old.shape.labels:
        yield "had its labels changed"
    if new.nominated != (old.nominated if old else "") and not new.node:
        yield f"was nominated to {new.nominated} by the cluster" if new.nominated else "lost its nomination"
    for state in _STATES:
        if (text := state(new)) and (old is None or text != state(old)):
            yield text


def _complaint(pod: PodInfo) -> str:
    message = "" if pod.node else message_of(pod)
    return message and f"was left pending by the cluster: {message.partition('. ')[0].removesuffix('.')}."


def _disruption(pod: PodInfo) -> str:
    marked = pod.pod.status.condition("DisruptionTarget")
    if marked is None or marked.status != "True":
        return ""
    return f"was disrupted ({marked.reason}){f': {marked.message}' if marked.message else ''}"


def _progress(pod: PodInfo) -> str:
    status = pod.pod.status
    if pod.standing == "finished":
        return status.phase.lower() + (f" ({status.reason})" if status.reason else "")
    if pod.pod.metadata.deletion_timestamp:
        return "began terminating"
    ready = status.condition("Ready") if status.phase == "Running" else None
    return "" if ready is None else "was ready" if ready.status == "True" else "was not ready"


_STATES = (_progress, _disruption, _complaint)


def _node_news(old: NodeInfo | None, new: NodeInfo | None) -> Iterator[str]:
    if old is None or new is None:
        yield "joined" if new else "was deleted"
        return
    if new.ready != old.ready:
        yield f"turned Ready={new.ready}"
    if new.cordoned != old.cordoned:
        yield "was cordoned" if new.cordoned else "was uncordoned"
    before, after = old.node.spec.taints, new.node.spec.taints
    if added := [taint_text(taint) for taint in after if taint not in before]:
        yield f"was tainted {a_few(added)}"
    if removed := [taint_text(taint) for taint in before if taint not in after]:
        yield f"lost the taint {a_few(removed)}"
    if new.labels != old.labels:
        yield "had its labels changed"
    if new.allocatable != old.allocatable:
        yield "had its allocatable resources changed"
