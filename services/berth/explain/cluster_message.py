"""Sets what the cluster's own scheduler said of a pod beside what berth finds."""

from berth.explain.answers import ClusterMessage
from berth.explain.bench import Bench
from berth.explain.gaps import unchecked_rules
from berth.explain.grouping import reasons_in
from berth.model.state import PodInfo
from berth.wording import some


def message_of(pod: PodInfo) -> str:
    condition = pod.pod.status.condition("PodScheduled")
    return (condition.message or condition.reason) if condition and condition.status == "False" else ""


def cluster_message(bench: Bench, pod: PodInfo) -> ClusterMessage | None:
    if not (message := message_of(pod)) or pod.pod.spec.node_name:
        return None
    theirs = reasons_in(message)
    if pod.shape.spec.scheduling_gates and not theirs:
        return ClusterMessage(message, "agrees", "berth agrees.")
    if not (theirs and bench.cluster.nodes and bench.schedules(pod)):
        return ClusterMessage(message, "not-checked", "berth could not check this.")

    cycle = bench.cycle(pod)
    ours = reasons_in(cycle.message)
    if feasible := int(cycle.feasible.sum()):
        finding = f"it fits on {some(feasible, 'node')}."
    elif ours == theirs:
        return ClusterMessage(message, "agrees", "berth agrees.")
    else:
        finding = cycle.message
    if not feasible and ours.keys() == theirs.keys():
        return ClusterMessage(message, "counts-differ", f"berth finds the same reasons, but counts {finding}")
    # Volume limits are rarely the reason, and CSINodes rarely in a dump.
    if unchecked_rules(bench.cluster, pod) - (set() if "volume count" in message else {"NodeVolumeLimits"}):
        return ClusterMessage(message, "not-checked", "berth could not check every rule, so go by this.")
    remark = (
        f"berth DISAGREES: {finding} The message may be stale, the input partial, or the config different."
    )
    return ClusterMessage(message, "disagrees", remark)
