"""What a snapshot holds. This file is the stored format, so the fold's own types are free to change.

Every list and mapping is in the order that the fold had it, since an order can bear on a decision.
"""

from datetime import timedelta

from berth.model.codec import Schema, Time
from berth.model.config import Config
from berth.model.kinds import AnyObject
from berth.model.meta import ObjectMeta, OwnerReference
from berth.model.node import Node, Taint
from berth.model.pod import PodSpec, PodStatus
from berth.model.records import ServiceName, Stage, VolumeChoice
from berth.model.state import Standing

SNAPSHOT_FORMAT = 1


class Chunk(Schema, frozen=True, tag_field="type", tag="Snapshot"):
    """The `data` of all `count` chunks, joined, has this SHA-256, and is a `State` as JSON under zlib."""

    format: int
    seq: int
    time: Time
    index: int
    count: int
    sha256: str
    data: bytes


class Shape(Schema, frozen=True):
    """What replicas share, which their own entries leave out."""

    spec: PodSpec
    namespace: str
    labels: dict[str, str]
    owner_references: tuple[OwnerReference, ...]


class Setback(Schema, frozen=True):
    seq: int
    time: Time
    plugins: tuple[str, ...]
    message: str
    stage: Stage | None


class PodInfo(Schema, frozen=True):
    """`shape` is a position in `State.shapes`, and `node_name` is that of the pod's own spec."""

    shape: int
    metadata: ObjectMeta
    status: PodStatus
    standing: Standing
    arrived_at: Time
    arrived_seq: int
    spec_seq: int
    node_name: str = ""
    node: str = ""
    placed_at: Time | None = None
    bound_seq: int = 0
    volumes: tuple[VolumeChoice, ...] = ()
    attempts: int = 0
    setback: Setback | None = None
    nominated: str = ""
    nominated_seq: int = 0
    evicted_at: Time | None = None
    evicted_seq: int = 0
    preempted: bool = False


class HeldTaint(Schema, frozen=True):
    taint: Taint
    since: Time
    seq: int
    silence: bool
    swapped_at: Time | None


class NodeInfo(Schema, frozen=True):
    node: Node
    allocatable: dict[str, int]
    held_taints: tuple[HeldTaint, ...]
    taints: tuple[Taint, ...]
    arrived_at: Time
    spec_seq: int


class Epoch(Schema, frozen=True):
    seq: int
    instance: str
    version: str
    last_number: int
    refused_seq: int
    ended: bool


class Sync(Schema, frozen=True):
    full: bool
    unlisted: list[tuple[str, str]]


class State(Schema, frozen=True):
    seq: int
    time: Time
    config: Config
    epochs: dict[ServiceName, Epoch]

    shapes: list[Shape]
    pods: list[PodInfo]
    nodes: list[NodeInfo]
    # Each with the seq that last applied it.
    objects: list[tuple[AnyObject, int]]

    # Positions in `pods`: those that hold room or are nominated, as each node's index lists them.
    indexed: list[int]
    # By occupied node, the resources that it has a sum for. The sums are worked out again.
    summed: dict[str, list[str]]
    orphaned_at: dict[str, Time]

    listened: timedelta
    listening: bool
    input_ended: bool
    doubt: timedelta
    ticked_at: Time | None
    heartbeats: dict[str, tuple[int, timedelta]]

    syncs: dict[str, Sync]
    sources: list[tuple[tuple[str, str], str]]
    promised_seconds: dict[str, int]
    awaiting_defaults: list[tuple[str, str]]
    deleted_uids: dict[str, Time]
    offsets: dict[str, int]
    skipped: dict[str, int]
