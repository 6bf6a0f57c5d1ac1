"""Turns one pod's scheduling cycle into decisions."""

from collections.abc import Callable

from berth.engine.view import Nodes
from berth.model.fold.pods import PodDecision
from berth.model.records import Bound, Evicted, Failed, Nominated, Reserved, Unschedulable
from berth.model.state import PodInfo
from berth.plugins.cycle import Cycle, gate
from berth.plugins.interface import MAX_MESSAGE_LENGTH, PluginError, Preemption
from berth.plugins.profile import Profile


def attempt(
    pod: PodInfo, profile: Profile, nodes: Nodes, advisory: tuple[str, ...], witness: Callable[[Cycle], None]
) -> list[PodDecision]:
    try:
        if gated := gate(pod, profile):
            return [gated]
        cycle = Cycle(pod, profile, nodes)
        witness(cycle)
        if node := cycle.choose():
            return [_placement(pod, profile, nodes, node, advisory="Bound" in advisory)]
        return _setback(cycle, advisory)
    except PluginError as error:
        return [Failed(pod.key, pod.uid, error.plugin, str(error))]


def _placement(
    pod: PodInfo, profile: Profile, nodes: Nodes, node: str, *, advisory: bool
) -> Bound | Reserved:
    volumes = profile.volume_binding.choices(pod, nodes, node) if profile.volume_binding else ()
    checked = profile.checked_requests(pod)
    unchecked = (
        () if checked is pod.shape.requests else tuple(sorted(pod.shape.requests.keys() - checked.keys()))
    )
    if (profile.permit or profile.pre_bind) and not advisory:
        return Reserved(pod.key, pod.uid, node, volumes, unchecked)
    return Bound(pod.key, pod.uid, node, volumes, unchecked, advisory=advisory)


def _setback(cycle: Cycle, advisory: tuple[str, ...]) -> list[PodDecision]:
    pod, preemption = cycle.pod, cycle.post_filter()
    keeps_nomination = preemption.node == pod.nominated or "Nominated" in advisory
    parked = Unschedulable(
        pod.key,
        pod.uid,
        cycle.plugins,
        f"{cycle.message} {preemption.note}".rstrip()[:MAX_MESSAGE_LENGTH],
        cycle.stage,
        nominated=pod.nominated if keeps_nomination else "",
    )
    if not preemption.victims and preemption.node in ("", pod.nominated):
        return [parked]
    return [parked, *_preempting(pod, preemption, cycle.nodes, advisory)]


def _preempting(
    pod: PodInfo, preemption: Preemption, nodes: Nodes, advisory: tuple[str, ...]
) -> list[PodDecision]:
    node, placements = preemption.node, nodes.placements
    victims = {victim.key: victim for victim in preemption.victims}
    rivals = placements.nominated.on(placements.nodes.row_of[node])
    displaced = tuple(sorted(rival.key for rival in rivals if rival.shape.priority < pod.shape.priority))
    message = f"preempted by {pod.key}"
    return [
        Nominated(pod.key, pod.uid, node, tuple(victims), displaced, advisory="Nominated" in advisory),
        *(
            Evicted(key, victim.uid, node, "Preemption", message, pod.key, advisory="Evicted" in advisory)
            for key, victim in victims.items()
            if not victim.terminating
        ),
    ]
