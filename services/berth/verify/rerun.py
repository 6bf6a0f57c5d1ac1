"""Runs one service again through each of its epochs, and asks it for a proposal at each recorded basis."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from msgspec.structs import replace

from berth import __version__
from berth.model.cluster import Cluster
from berth.model.errors import BadInputError
from berth.model.records import (
    REPLAY_INSTANCE,
    Bound,
    Decision,
    Failed,
    Record,
    Reserved,
    Started,
    Unschedulable,
    ends_reservation,
)
from berth.model.service import Service
from berth.model.state import Change, PodChange
from berth.verify.entries import Recorded
from berth.verify.findings import Fault, Report, Unchecked, contrast, describe, fault_in


class Rerun:
    def __init__(
        self, kind: type[Service], cluster: Cluster, proposals: Iterator[Recorded], report: Report
    ) -> None:
        self.name = kind.name
        self._kind, self._cluster, self._report = kind, cluster, report
        self._proposals = proposals
        self._next = next(proposals, None)
        self._service: Service | None = None
        self._reservations: dict[str, Reserved] = {}
        self._unchecked: Unchecked | None = None
        if (epoch := cluster.epochs.get(self.name)) and not epoch.ended:
            self._pass_over(epoch.seq, "it began before the journal was trimmed")

    def follow(self, record: Record, changes: Sequence[Change]) -> Fault | None:
        """Checks the proposals whose basis is this record. Their own records come later."""
        try:
            self._observe(record, changes)
            while self._next and self._next.proposal.basis <= record.seq:
                recorded, self._next = self._next, next(self._proposals, None)
                if fault := self._check(recorded):
                    self._service = None
                    return fault
        except BadInputError as error:
            raise BadInputError(
                f"record {record.seq} starts {self.name} with a config that cannot run here: {error}"
            ) from None
        except Exception as error:
            self._service = None
            return fault_in(record, f"{self.name} fails on it with {error!r}")
        return None

    @property
    def in_replay(self) -> bool:
        return self._service is not None and self._cluster.epochs[self.name].instance == REPLAY_INSTANCE

    def undecided(self) -> str | None:
        """What the service would decide now. If there is anything, the rerun cannot go on."""
        service, self._service = self._service, None
        try:
            if service and (proposal := service.propose()):
                return f"{self.name} decides {describe(proposal.decisions[0])}"
        except Exception as error:
            return f"{self.name} fails with {error!r}"
        self._service = service
        return None

    def _observe(self, record: Record, changes: Sequence[Change]) -> None:
        if isinstance(record, Started) and record.service == self.name:
            self._start(record)
        elif self._service is None or self._service.deposed:
            self._service = None
        else:
            self._service.observe(record, changes)
            if isinstance(record, Reserved) and record.service == self.name:
                self._reservations[record.pod] = record
            elif self._reservations:
                self._forget_reservations(changes)

    def _start(self, started: Started) -> None:
        self._service, self._unchecked, self._reservations = None, None, {}
        if started.version == __version__:
            self._service = self._kind(self._cluster)
        else:
            self._pass_over(started.seq, f"berth {started.version} wrote it, and this is {__version__}")

    def _forget_reservations(self, changes: Sequence[Change]) -> None:
        for change in changes:
            if isinstance(change, PodChange) and not (change.new and change.new.standing == "reserved"):
                self._reservations.pop(change.subject.key, None)

    def _pass_over(self, epoch: int, reason: str) -> None:
        self._service, self._unchecked = None, Unchecked(self.name, epoch, reason)
        self._report.unchecked.append(self._unchecked)

    def _check(self, recorded: Recorded) -> Fault | None:
        """A proposal from no epoch that is running is left for the check of its stamps."""
        proposal, service = recorded.proposal, self._service
        if service and recorded.ends_epoch:
            self._pass_over(service.epoch, "its last proposal came after one that was lost")
        if self._unchecked:
            self._unchecked.proposals += 1
            return None
        if service is None or proposal.epoch != service.epoch:
            return None
        if not proposal.decisions:
            return Fault(recorded.seq, "a proposal with no decisions")
        if proposal.basis < self._cluster.seq:
            return fault_in(
                proposal.decisions[0], "its basis is before that of the proposal before it", recorded.seq
            )
        # Permit, PreBind and PostBind act on the world, and must not do so again.
        for errand in service.take_errands():
            errand.close()
        if ends_reservation(proposal.decisions[0]):
            service.proposed += 1
            self._report.reservations_ended += 1
            return self._check_outcome(recorded)
        self._report.proposals_rerun += 1
        decided = service.propose()
        return self._compare(recorded, decided.decisions if decided else ())

    def _check_outcome(self, recorded: Recorded) -> Fault | None:
        outcome, *rest = recorded.proposal.decisions
        assert isinstance(outcome, Bound | Unschedulable | Failed)
        held = self._reservations.get(outcome.pod)
        if held is None or rest:
            stands = False
        elif isinstance(outcome, Bound):
            stands = outcome == Bound(held.pod, held.uid, held.node, held.volumes, held.unchecked, True)
        else:
            stands = (outcome.uid, outcome.released) == (held.uid, held.node)
        return None if stands else fault_in(outcome, "no such Reserved stands behind it", recorded.seq)

    def _compare(self, recorded: Recorded, decided: Sequence[Decision]) -> Fault | None:
        if recorded.refusal is None:
            only_advises = self._cluster.config.only_advises
            decided = [
                replace(each, advisory=True) if only_advises(type(each).__name__, self.name) else each
                for each in decided
            ]
        at_basis = f"at its basis, {recorded.proposal.basis}, {self.name}"
        for position, (theirs, ours) in enumerate(zip_longest(recorded.proposal.decisions, decided)):
            if theirs != ours:
                seq = recorded.seq_of(position)
                if theirs is None:
                    return fault_in(ours, f"it is missing: {at_basis} decides this too", seq)
                instead = contrast(theirs, ours) if ours else "no such thing"
                return fault_in(theirs, f"{at_basis} decides {instead}", seq)
        return None
