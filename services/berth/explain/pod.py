"""Where a pod stands, and why."""

from msgspec.structs import replace

from berth.explain.answers import PodExplanation, PodStanding
from berth.explain.bench import Bench, unplaced
from berth.explain.cluster_message import cluster_message
from berth.explain.fit import fit_of
from berth.explain.gaps import gaps_for, other_absent_kinds, unchecked_rules
from berth.explain.ranking import ranking_of
from berth.model.cluster import Cluster
from berth.model.state import PodInfo
from berth.plugins.cycle import gate
from berth.plugins.interface import PluginError
from berth.wording import a_few


def explain_pod(cluster: Cluster, key: str, bench: Bench | None = None) -> PodExplanation:
    """As the cluster stands, so a placed pod's scores are hypothetical. Raises KeyError for no such pod.

    Setting up a bench reads every pod. To explain many, keep one.
    """
    pod, bench = cluster.pods[key], bench or Bench(cluster)
    try:
        explanation = _placed(bench, pod) if pod.node or not pod.pending else _pending(bench, pod)
    except PluginError as error:
        standing: PodStanding = "bound" if pod.node else "pending"
        explanation = PodExplanation(
            key, standing, f"is {standing}, and a plugin fails on it: {error}", pod.node
        )
    return _with_gaps(cluster, pod, explanation)


def explain_standing(cluster: Cluster, pod: PodInfo) -> PodExplanation:
    """For a pod that has a node: all but the scores, and so with no bench."""
    return _with_gaps(cluster, pod, PodExplanation(pod.key, *_placed_standing(cluster, pod), pod.node))


def _with_gaps(cluster: Cluster, pod: PodInfo, explanation: PodExplanation) -> PodExplanation:
    gaps = gaps_for(cluster, pod)
    return replace(explanation, gaps=tuple(gaps), absent_kinds=other_absent_kinds(cluster, gaps))


def _placed(bench: Bench, pod: PodInfo) -> PodExplanation:
    standing, headline = _placed_standing(bench.cluster, pod)
    explanation = PodExplanation(pod.key, standing, headline, pod.node)
    if not bench.schedules(pod):
        scheduler = pod.shape.scheduler_name
        return replace(
            explanation, headline=f"{headline}. Its scheduler is {scheduler}, so berth has no scores"
        )
    if not (pod.holds_room and pod.node in bench.cluster.nodes):
        return explanation
    with bench.supposing({pod.key: None}):
        return replace(explanation, ranking=ranking_of(bench.cycle(unplaced(pod)), pod.node))


def _placed_standing(cluster: Cluster, pod: PodInfo) -> tuple[PodStanding, str]:
    status, node = pod.pod.status, cluster.nodes.get(pod.node)
    is_down = node is not None and node.ready not in ("True", None)
    where = f"{pod.node}, which is down" if is_down else pod.node
    if pod.standing == "finished":
        return "finished", f"has {status.phase.lower()}{f' on {where}' if where else ''}, and holds no room"
    if pod.terminating:
        stuck = ", so it stays until the node returns, is deleted or is tainted out of service" * is_down
        return "terminating", f"is terminating on {where}{stuck}"
    if pod.standing == "reserved":
        return "reserved", f"holds room on {where} while Permit and PreBind plugins run"
    if status.phase == "Pending" and pod.pod.spec.node_name:
        containers = (*status.init_container_statuses, *status.container_statuses)
        waits = [f"{each.name}: {each.state.waiting.reason}" for each in containers if each.state.waiting]
        cause = f" ({a_few(waits)})" if waits else ""
        return (
            "not-started",
            f"is bound to {where}, but has not started{cause}. Scheduling is done: look to the node",
        )
    return "bound", f"is bound to {where}"


def _pending(bench: Bench, pod: PodInfo) -> PodExplanation:
    if pod.terminating:
        return PodExplanation(pod.key, "terminating", "is being deleted, and is not scheduled any more")
    said = cluster_message(bench, pod)
    if not bench.schedules(pod):
        headline = (
            f"is left to another scheduler, {pod.shape.scheduler_name}, whose rules berth does not know"
        )
        return PodExplanation(pod.key, "other-scheduler", headline, cluster_says=said)

    fit = fit_of(bench, pod)
    standing: PodStanding = "pending"
    headline = f"is pending: {fit.blocker.removeprefix('it is ')}"
    if gated := gate(pod, bench.profile_of(pod)):
        standing, headline = "gated", f"is gated: {gated.message}. Apart from that, {fit.blocker}"
    elif pod.nominated:
        standing, headline = "nominated", _nomination(bench, pod, fit.blocker)
    elif fit.feasible:
        headline = f"is pending, though {fit.blocker}. {_why_it_waits(bench, pod)}"
    cycle = bench.cycle(pod)
    ranking = ranking_of(cycle, best) if (best := cycle.choose()) else None
    return PodExplanation(pod.key, standing, headline, pod.nominated, fit, ranking, said)


def _nomination(bench: Bench, pod: PodInfo, blocker: str) -> str:
    leaving = sorted(key for key, other in bench.cluster.on(pod.nominated).pods.items() if other.terminating)
    with bench.supposing(dict.fromkeys(leaving)):
        fits_then = bench.cycle(pod).choose() == pod.nominated
    if leaving and fits_then:
        return f"is nominated to {pod.nominated}, and fits there after the termination of {a_few(leaving)}"
    return (
        f"is nominated to {pod.nominated}{'' if fits_then else ', but is not about to fit there'}: {blocker}"
    )


def _why_it_waits(bench: Bench, pod: PodInfo) -> str:
    if pod.standing == "advised":
        return "Its binding was only advice"
    if unchecked_rules(bench.cluster, pod) and not (strict := bench.strict_cycle(pod)).feasible.any():
        reason = strict.message.partition(": ")[2].removesuffix(".")
        return f"If the cluster too lacks what the input does, the blocker is: {reason}"
    if pod.setback is None:
        return "It has not been tried yet"
    if pod.setback.stage in ("PreFilter", "Filter"):
        return "It waits to be tried again"
    return f"Its last attempt ended with: {pod.setback.message.removesuffix('.')}"
