"""Checks what admission adds to an entry, against the state just before it."""

from berth import __version__
from berth.admission.judge import objection_to
from berth.model.cluster import Cluster
from berth.model.config import Config
from berth.model.records import REPLAY_INSTANCE, BaseDecision, Decision, Evicted, Record, Started, Tainted
from berth.verify.entries import Entry, Recorded
from berth.verify.findings import Fault, fault_in


def fault_in_stamps(entry: Entry, recorded: Recorded | None, cluster: Cluster) -> Fault | None:
    first = entry[0]
    problem = _with_time(first, cluster) or _with_start(first, cluster)
    if recorded and not problem:
        problem = _with_number(recorded, cluster) or _with_basis(first, recorded, cluster)
    if problem:
        return fault_in(first, problem)
    for record in entry:
        if isinstance(record, BaseDecision) and (problem := _with_decision(record, first, cluster.config)):
            return fault_in(record, problem)
    return None


def fault_in_verdict(first: Record, recorded: Recorded, cluster: Cluster) -> Fault | None:
    """Another version's judge may have had other rules."""
    admission = cluster.epochs.get("admission")
    if recorded.ends_epoch or admission is None or admission.version != __version__:
        return None
    proposal = recorded.proposal
    # Heartbeats are journaled only at the next tick, so admission may have known of one that is not here.
    silent = [
        each.node for each in proposal.decisions if isinstance(each, Tainted | Evicted) and each.silence
    ]
    objection = objection_to(proposal, cluster, ())
    if recorded.refusal == objection or any(
        recorded.refusal == objection_to(proposal, cluster, (node,)) for node in silent
    ):
        return None
    verdict = f"refuses it because {objection}" if objection else "accepts it"
    return fault_in(first, f"admission {verdict}")


def _with_time(record: Record, cluster: Cluster) -> str | None:
    if record.time is None:
        return "it has no time"
    return "its time is before that of the record before it" if record.time < cluster.time else None


def _with_start(record: Record, cluster: Cluster) -> str | None:
    if not isinstance(record, Started):
        return None
    current = epoch.seq if (epoch := cluster.epochs.get(record.service)) else 0
    if record.replaces != current:
        return f"it replaces epoch {record.replaces} of {record.service}, which is in epoch {current}"
    return None


def _with_number(recorded: Recorded, cluster: Cluster) -> str | None:
    proposal = recorded.proposal
    epoch = cluster.epochs.get(proposal.service)
    if epoch is None or epoch.ended or epoch.seq != proposal.epoch or proposal.service == "admission":
        return f"it comes from epoch {proposal.epoch}, which may not decide here"
    expected = epoch.last_number + 1
    if recorded.ends_epoch:
        return None if proposal.number > expected else "it ends its epoch, though no proposal is missing"
    if proposal.number != expected:
        return f"it is proposal {proposal.number} of its epoch, where proposal {expected} belongs"
    return None


def _with_basis(first: Record, recorded: Recorded, cluster: Cluster) -> str | None:
    proposal = recorded.proposal
    if not proposal.epoch <= proposal.basis <= cluster.seq:
        return f"its basis, {proposal.basis}, does not lie between its epoch's start and itself"
    in_replay = cluster.epochs[proposal.service].instance == REPLAY_INSTANCE
    if in_replay and (proposal.basis, first.time) != (cluster.seq, cluster.time):
        return "in a replay, a decision takes its basis and its time from the record before it"
    return None


def _with_decision(decision: Decision, first: Record, config: Config) -> str | None:
    assert isinstance(first, BaseDecision)
    if decision.service is None:
        return "it names no service"
    if (decision.basis, decision.time) != (first.basis, first.time):
        return "its basis or its time is not that of the rest of its proposal"
    if config.only_advises(type(decision).__name__, decision.service):
        return None if decision.advisory else "the config makes it advisory, and it is not"
    if decision.advisory and not _may_advise(decision, config):
        return "it is advisory, and nothing in the config makes it so"
    return None


def _may_advise(decision: Decision, config: Config) -> bool:
    if decision.service == "lifecycle":
        # What follows from a taint that was only advised is advice too.
        return "Tainted" in config.settings.advisory
    return decision.service == "descheduler" and config.descheduler is not None and config.descheduler.dry_run
