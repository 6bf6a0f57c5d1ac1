"""`--reschedule`: takes the recorded placements out of the input."""

from collections.abc import Container, Iterable, Iterator

from msgspec.structs import replace

from berth.model.config import Config
from berth.model.events import Apply, Event, Instant
from berth.model.pod import DEFAULT_SCHEDULER, MIRROR_POD, Pod
from berth.model.storage import SELECTED_NODE, PersistentVolumeClaim


def without_placements(instants: Iterable[Instant], config: Config) -> Iterator[Instant]:
    schedulers = {profile.scheduler_name for profile in config.scheduler.profiles}
    for time, events in instants:
        yield time, [unplaced(event, schedulers) for event in events]


def unplaced(event: Event, schedulers: Container[str]) -> Event:
    match event:
        case Apply(object=Pod() as pod) if _is_movable(pod, schedulers):
            spec, status = replace(pod.spec, node_name=""), replace(pod.status, nominated_node_name="")
            return replace(event, object=replace(pod, spec=spec, status=status))
        case Apply(object=PersistentVolumeClaim() as claim) if not claim.spec.volume_name:
            kept = {key: value for key, value in claim.metadata.annotations.items() if key != SELECTED_NODE}
            return replace(event, object=replace(claim, metadata=replace(claim.metadata, annotations=kept)))
        case _:
            return event


def _is_movable(pod: Pod, schedulers: Container[str]) -> bool:
    """DaemonSet and static pods belong to their node. Another scheduler's pod would never be placed again."""
    controller = pod.metadata.controller
    return (
        (pod.spec.scheduler_name or DEFAULT_SCHEDULER) in schedulers
        and MIRROR_POD not in pod.metadata.annotations
        and not (controller and controller.kind in ("DaemonSet", "Node"))
    )
