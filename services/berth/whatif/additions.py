"""`--add`: manifests as `kubectl apply` would take them."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from berth.model.cluster import Cluster, Reference
from berth.model.events import Apply, Delete, Event, Skip
from berth.model.pod import Pod
from berth.model.storage import PersistentVolume, PersistentVolumeClaim
from berth.model.workloads import Workload


def named(events: Iterable[Event]) -> Iterator[Event]:
    """What has only a `generateName` needs a name by which to check on it."""
    for number, event in enumerate(events, start=1):
        if isinstance(event, Apply) and not (metadata := event.object.metadata).name:
            metadata = replace(metadata, name=f"{metadata.generate_name}added-{number}")
            event = replace(event, object=replace(event.object, metadata=metadata))
        yield event


def applied(cluster: Cluster, events: Iterable[Event]) -> Iterator[Event]:
    for event in events:
        if isinstance(event, Delete):
            yield replace(event, simulated=True)
        elif isinstance(event, Apply):
            new = event.object
            # `kubectl apply` merges, so applying these again does not undo their binding.
            is_bound_for_good = isinstance(new, PersistentVolumeClaim | PersistentVolume | Pod)
            if not (is_bound_for_good and cluster.find(new.kind, new.key)):
                # What was copied from a dump and edited would pass for a duplicate, or for a recording.
                metadata = replace(new.metadata, uid="", resource_version="")
                yield Apply(replace(new, metadata=metadata), simulated=True)


def workloads_in(events: Iterable[Event]) -> list[Reference]:
    added = (event.object for event in events if isinstance(event, Apply))
    return [
        (each.kind, each.key)
        for each in added
        if isinstance(each, Workload | Pod) and not each.metadata.controller
    ]


def unsupported_in(events: Iterable[Event]) -> list[str]:
    """The kinds that ask for pods, and that no stand-in plays."""
    kinds = (each.what for each in events if isinstance(each, Skip) and "pod template" in each.warning)
    return list(dict.fromkeys(kinds))
