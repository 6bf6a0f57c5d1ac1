"""What the fold knows of one pod, node or service. Values are replaced, never changed."""

from datetime import datetime
from typing import Generic, Literal, TypeVar

from msgspec import Struct

from berth.model.meta import Object
from berth.model.node import Node, Taint
from berth.model.pod import Pod
from berth.model.records import Stage, VolumeChoice
from berth.model.resources import Amounts
from berth.model.shape import Shape

T = TypeVar("T")

Standing = Literal[
    "queued",  # waits for its turn, or for its backoff to end
    "parked",  # waits for a change that could help it
    "advised",  # its binding was only advice, so it waits for the cluster's own scheduler
    "reserved",  # holds room while Permit and PreBind run
    "placed",
    "finished",  # succeeded or failed: holds nothing and counts for nothing
]


class Setback(Struct, frozen=True, gc=False):
    """A pod's last attempt that did not bind it. `stage` is None for an error or an undone binding."""

    seq: int
    time: datetime
    plugins: tuple[str, ...]
    message: str
    stage: Stage | None


class PodInfo(Struct, frozen=True, gc=False):
    """A `…_seq` names the record that last set that fact, and is zero if berth did not decide it."""

    key: str
    pod: Pod
    shape: Shape
    standing: Standing
    arrived_at: datetime
    arrived_seq: int
    spec_seq: int
    node: str = ""
    placed_at: datetime | None = None
    bound_seq: int = 0
    volumes: tuple[VolumeChoice, ...] = ()
    attempts: int = 0
    setback: Setback | None = None
    nominated: str = ""
    nominated_seq: int = 0
    evicted_at: datetime | None = None
    evicted_seq: int = 0
    preempted: bool = False

    @property
    def uid(self) -> str:
        return self.pod.metadata.uid

    @property
    def holds_room(self) -> bool:
        return self.standing in ("placed", "reserved")

    @property
    def counts_on(self) -> str:
        """The node where other pods must reckon with this one: its own, or the one it is nominated to."""
        return self.node if self.holds_room else self.nominated

    @property
    def started_at(self) -> datetime:
        return self.pod.status.start_time or self.placed_at or self.arrived_at

    @property
    def pending(self) -> bool:
        return self.standing in ("queued", "parked", "advised")

    @property
    def terminating(self) -> bool:
        return self.evicted_at is not None or self.pod.metadata.deletion_timestamp is not None


class HeldTaint(Struct, frozen=True, gc=False):
    """`seq` is that of lifecycle's `Tainted`, or zero for a taint that came with the node."""

    taint: Taint
    since: datetime
    seq: int = 0
    silence: bool = False
    swapped_at: datetime | None = None  # when it replaced the taint whose `since` it keeps


class NodeInfo(Struct, frozen=True, gc=False):
    """`node` is as last reported, so read its taints from `held_taints` or `taints`.

    `taints` is what scheduling sees. It includes those that the node's conditions call for, so that no
    pod slips onto an unready node in the moment before lifecycle taints it.
    """

    name: str
    node: Node
    allocatable: Amounts
    held_taints: tuple[HeldTaint, ...]
    taints: tuple[Taint, ...]
    arrived_at: datetime
    spec_seq: int

    @property
    def labels(self) -> dict[str, str]:
        return self.node.metadata.labels

    @property
    def cordoned(self) -> bool:
        return self.node.spec.unschedulable

    @property
    def silent(self) -> bool:
        return any(held.silence for held in self.held_taints)

    @property
    def ready(self) -> str | None:
        """The status of the Ready condition, which lifecycle overrules on a silent node."""
        condition = self.node.status.condition("Ready")
        return "Unknown" if self.silent else condition.status if condition else None


class Epoch(Struct, frozen=True, gc=False):
    seq: int
    instance: str
    version: str
    last_number: int = 0
    refused_seq: int = 0
    ended: bool = False


class BaseChange(Struct, Generic[T], frozen=True, gc=False):
    """`old` is None for something new, and `new` for something gone."""

    old: T | None
    new: T | None

    @property
    def subject(self) -> T:
        subject = self.new if self.new is not None else self.old
        assert subject is not None
        return subject


class PodChange(BaseChange[PodInfo], frozen=True):
    pass


class NodeChange(BaseChange[NodeInfo], frozen=True):
    pass


class ObjectChange(BaseChange[Object], frozen=True):
    pass


Change = PodChange | NodeChange | ObjectChange
