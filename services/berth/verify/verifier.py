"""The second pass: one fold, which every check and every service shares."""

from collections.abc import Iterable

from berth.model.cluster import Cluster
from berth.model.errors import BadInputError, BrokenJournalError
from berth.model.fold import fold
from berth.model.records import Checkpoint, Record
from berth.model.snapshot import Numbered, start_of
from berth.roster import SERVICES
from berth.verify.entries import Entry, entries_of, proposal_in
from berth.verify.findings import Fault, Report, fault_in
from berth.verify.ledger import Ledger
from berth.verify.rerun import Rerun
from berth.verify.spool import Spool
from berth.verify.stamps import fault_in_stamps, fault_in_verdict


def verify(journal: Iterable[Numbered]) -> Report:
    """Raises `BrokenJournalError` for what is no journal at all, or none that this release can read."""
    cluster, lines = start_of(journal)
    with Spool() as spool:
        try:
            spool.fill(lines, cluster.seq + 1)
        except OSError as error:
            raise BadInputError(f"no room for a copy of the journal: {error.strerror}; set TMPDIR") from None
        report = _Verifier(cluster, spool).run()
    if not cluster.seq and not report.fault:
        raise BrokenJournalError("the journal is empty")
    return report


class _Verifier:
    def __init__(self, cluster: Cluster, spool: Spool) -> None:
        self._cluster, self._spool = cluster, spool
        self._report = Report(first_seq=cluster.seq + 1)
        self._ledger = Ledger(cluster)
        self._reruns = [Rerun(kind, cluster, spool.proposals(kind.name), self._report) for kind in SERVICES]

    def run(self) -> Report:
        """A rerun finds a fault ahead of the fold, so the fold goes on in case there is an earlier one."""
        report = self._report
        for entry in entries_of(self._spool.records()):
            self._check(entry)
            for record in entry:
                if report.fault and report.fault.seq <= record.seq:
                    return report
                self._fold(record)
        if self._spool.fault:
            self._note(self._spool.fault)
        else:
            self._require_quiet()
        report.bindings = self._ledger.bindings
        return report

    def _check(self, entry: Entry) -> None:
        first, recorded, cluster = entry[0], proposal_in(entry), self._cluster
        if fault := fault_in_stamps(entry, recorded, cluster):
            self._note(fault)
        elif recorded is None:
            if isinstance(first, Checkpoint) or first.time != cluster.time:
                self._require_quiet()
        elif not (self._report.fault and self._report.fault.seq <= entry[-1].seq):
            # The verdict on a proposal that is known to be altered would only point at its first record.
            self._note(fault_in_verdict(first, recorded, cluster))

    def _fold(self, record: Record) -> None:
        try:
            changes = fold(self._cluster, record)
        except (LookupError, AssertionError, ArithmeticError):
            self._note(fault_in(record, "it does not follow from the records before it"))
            return
        self._report.records += 1
        self._note(self._ledger.enter(record, changes))
        for fault in [rerun.follow(record, changes) for rerun in self._reruns]:
            self._note(fault)

    def _require_quiet(self) -> None:
        """A replay's clock moves, and it ends, only when no service has anything left to decide."""
        for rerun in self._reruns:
            if rerun.in_replay and (undecided := rerun.undecided()):
                self._note(Fault(self._cluster.seq + 1, f"a decision is missing: here {undecided}"))

    def _with_what_is_due(self, fault: Fault) -> Fault:
        """If the next record is at fault because a decision was cut out, this names that decision."""
        if fault.seq != self._cluster.seq + 1:
            return fault
        due = [undecided for rerun in self._reruns if (undecided := rerun.undecided())]
        return Fault(fault.seq, f"{fault.problem}; run again to here, {' and '.join(due)}") if due else fault

    def _note(self, fault: Fault | None) -> None:
        earlier = self._report.fault
        if fault and (earlier is None or fault.seq < earlier.seq):
            self._report.fault = self._with_what_is_due(fault)
