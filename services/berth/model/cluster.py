"""Cluster state. Only the fold changes it."""

from collections import Counter, OrderedDict
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import NamedTuple, TypeVar, cast

from msgspec import Struct

from berth.model.config import Config
from berth.model.kinds import KINDS
from berth.model.meta import Object
from berth.model.policy import Namespace
from berth.model.records import BEGINNING, ServiceName
from berth.model.resources import Amounts
from berth.model.selectors import Labels
from berth.model.state import Epoch, NodeInfo, PodChange, PodInfo

Kind = TypeVar("Kind", bound=Object)
Reference = tuple[str, str]  # kind and key


class Occupancy(Struct, gc=False):
    """The pods that hold room on a node, whether or not the node itself is known."""

    pods: dict[str, PodInfo] = {}
    requested: Amounts = {}


class Heartbeat(NamedTuple):
    seq: int
    listened: timedelta


class Sync(Struct):
    full: bool
    unlisted: dict[Reference, None]


_EMPTY = Occupancy()


class Cluster:
    def __init__(self) -> None:
        self.seq = 0
        self.time = BEGINNING
        self.config = Config()
        self.epochs: dict[ServiceName, Epoch] = {}

        self.pods: dict[str, PodInfo] = {}
        self.nodes: dict[str, NodeInfo] = {}
        self.objects: dict[str, dict[str, Object]] = {kind: {} for kind in KINDS}
        # When each object other than a pod or a node was last applied.
        self.applied_seqs: dict[Reference, int] = {}

        # Indexes over `pods`, kept by `put_pod`.
        self.occupancy: dict[str, Occupancy] = {}
        self.nominees: dict[str, dict[str, PodInfo]] = {}
        # When each node that left pods behind was deleted.
        self.orphaned_at: dict[str, datetime] = {}

        # This clock runs only while berth is listening, so an outage is not the nodes' silence.
        self.listened = timedelta()
        self.listening = True
        self.input_ended = False
        # How much longer berth must listen before it trusts what it knew before an outage.
        self.doubt = timedelta()
        self.ticked_at: datetime | None = None
        self.heartbeats: dict[str, Heartbeat] = {}

        # What admission needs in order to carry on.
        self.syncs: dict[str, Sync] = {}
        self.sources: dict[Reference, str] = {}
        self.promised_seconds: dict[str, int] = {}
        self.awaiting_defaults: dict[Reference, None] = {}
        self.deleted_uids: OrderedDict[str, datetime] = OrderedDict()
        self.offsets: dict[str, int] = {}
        self.skipped: Counter[str] = Counter()

    def all(self, kind: type[Kind]) -> Mapping[str, Kind]:
        """By key, the objects of any kind but Pod and Node."""
        return cast("Mapping[str, Kind]", self.objects[kind.__name__])

    def find(self, kind: str, key: str) -> Object | None:
        if kind == "Pod":
            return pod.pod if (pod := self.pods.get(key)) else None
        if kind == "Node":
            return node.node if (node := self.nodes.get(key)) else None
        return self.objects[kind].get(key)

    def references(self) -> Iterator[Reference]:
        yield from (("Pod", key) for key in self.pods)
        yield from (("Node", name) for name in self.nodes)
        yield from self.applied_seqs

    def on(self, node: str) -> Occupancy:
        return self.occupancy.get(node, _EMPTY)

    def namespace_labels(self, name: str) -> Labels:
        namespace = self.all(Namespace).get(name)
        return namespace.metadata.labels if namespace else {"kubernetes.io/metadata.name": name}

    def silence_of(self, node: str) -> timedelta | None:
        """How long berth has listened without hearing the node. None if it never sent a heartbeat."""
        heartbeat = self.heartbeats.get(node)
        return self.listened - heartbeat.listened if heartbeat else None

    def put_pod(self, key: str, new: PodInfo | None) -> PodChange:
        old = self.pods.get(key)
        if old is not None:
            self._unindex(old)
        if new is None:
            del self.pods[key]
        else:
            self.pods[key] = new
            self._index(new)
        return PodChange(old, new)

    def _index(self, pod: PodInfo) -> None:
        if pod.holds_room:
            occupancy = self.occupancy.get(pod.node) or self.occupancy.setdefault(pod.node, Occupancy())
            occupancy.pods[pod.key] = pod
            requested = occupancy.requested
            for resource, amount in pod.shape.requests.items():
                requested[resource] = requested.get(resource, 0) + amount
        elif pod.nominated:
            self.nominees.setdefault(pod.nominated, {})[pod.key] = pod

    def _unindex(self, pod: PodInfo) -> None:
        if pod.holds_room:
            occupancy = self.occupancy[pod.node]
            del occupancy.pods[pod.key]
            for resource, amount in pod.shape.requests.items():
                occupancy.requested[resource] -= amount
            if not occupancy.pods:
                del self.occupancy[pod.node]
        elif pod.nominated:
            del self.nominees[pod.nominated][pod.key]
            if not self.nominees[pod.nominated]:
                del self.nominees[pod.nominated]
