"""The log after the fork knows nothing of the scenario, and must not undo it."""

from collections.abc import Container, Iterable, Iterator

from msgspec.structs import replace

from berth.model.cluster import Cluster
from berth.model.events import Apply, Delete, Event
from berth.model.meta import ObjectMeta
from berth.model.node import Lease, Node
from berth.model.pod import Pod
from berth.model.records import Evicted
from berth.replay.rescheduling import unplaced
from berth.standins.replacements import debt_for
from berth.whatif.drain import cordoned


class Sequel:
    def __init__(self, cluster: Cluster, drained: Iterable[str], failed: Container[str]) -> None:
        self._cluster, self._drained, self._failed = cluster, set(drained), failed
        self._schedulers = {profile.scheduler_name for profile in cluster.config.scheduler.profiles}
        # By key, the uid of each pod that this run has evicted, and the key of its clone.
        self._evicted: dict[str, tuple[str, str]] = {}

    def evicted(self, eviction: Evicted) -> None:
        debt = debt_for(self._cluster.pods[eviction.pod])
        self._evicted.setdefault(eviction.pod, (eviction.uid, debt.key if debt else ""))

    def rewritten(self, events: Iterable[Event]) -> Iterator[Event]:
        for event in events:
            match event:
                case Apply(object=Lease() | Node() as held) if held.metadata.name in self._failed:
                    pass
                case Apply(object=Node() as node) if node.key in self._drained:
                    yield replace(event, object=cordoned(node))
                case Apply(object=Pod() as pod) if self._was_evicted(pod.metadata):
                    if pod.status.phase in ("Succeeded", "Failed"):
                        yield from self._end_clones(pod.key)
                case Apply(object=Pod() as pod) if self._could_not_go_there(pod):
                    yield unplaced(event, self._schedulers)
                case Delete(kind="Pod") if self._was_evicted(event.metadata):
                    yield from (event, *self._end_clones(event.metadata.key))
                case _:
                    yield event

    def _was_evicted(self, metadata: ObjectMeta) -> bool:
        return metadata.key in self._evicted and metadata.uid in ("", self._evicted[metadata.key][0])

    def _could_not_go_there(self, pod: Pod) -> bool:
        node, held = pod.spec.node_name, self._cluster.pods.get(pod.key)
        return (node in self._drained or node in self._failed) and not (held and held.node == node)

    def _end_clones(self, key: str) -> Iterator[Event]:
        """A clone lives only as long as the log has its original live."""
        while key in self._evicted and (key := self._evicted.pop(key)[1]):
            namespace, _, name = key.partition("/")
            yield Delete("Pod", ObjectMeta(name, namespace=namespace), simulated=True)
