"""What `berth whatif` finds. This is the form of `-o json`."""

from msgspec import Struct

from berth.explain.answers import Gap


class WorkloadOutcome(Struct, frozen=True):
    """Replicas that are placed on a live node and not terminating: `before` in the baseline, `after` here.

    A pod with no controller is a workload of kind Pod. `why` says what became of the missing replicas.
    """

    kind: str
    name: str
    desired: int
    before: int
    after: int
    pending: int
    added: bool = False
    recovery_seconds: float | None = None
    why: tuple[str, ...] = ()


class Blocker(Struct, frozen=True):
    reason: str
    pods: tuple[str, ...]


class DrainOutcome(Struct, frozen=True):
    """`seconds` is None if it is blocked. `returned` are pods that came despite the cordon."""

    nodes: tuple[str, ...]
    pods: int
    seconds: float | None
    blockers: tuple[Blocker, ...]
    returned: tuple[str, ...]


class FailureOutcome(Struct, frozen=True):
    """`recovery_seconds` is until all replicas are placed again, and None if some never are."""

    nodes: tuple[str, ...]
    pods: int
    recovery_seconds: float | None
    unrecovered: tuple[str, ...]


class RunOutcome(Struct, frozen=True):
    """`evicted` includes `preempted`. `stranded` has cpu in thousandths. `problems` fail `--check`."""

    name: str
    bound: int
    pending: int
    preempted: int
    evicted: int
    wait_seconds: dict[str, float]
    peak_nodes: int
    node_hours: float
    stranded: dict[str, int]
    zone_skew: int
    workloads: tuple[WorkloadOutcome, ...]
    drain: DrainOutcome | None
    failure: FailureOutcome | None
    problems: tuple[str, ...]


class Comparison(Struct, frozen=True):
    """The baseline comes first. `seconds` is the stretch that node-hours are counted over."""

    runs: tuple[RunOutcome, ...]
    seconds: float
    gaps: tuple[Gap, ...]
    notes: tuple[str, ...]
