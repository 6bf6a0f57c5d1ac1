"""Folds one record. The journal holds verdicts, so nothing here judges."""

from collections.abc import Sequence
from datetime import timedelta
from typing import assert_never

from msgspec.structs import replace

from berth.model import records
from berth.model.cluster import Cluster, Heartbeat, Reference, Sync
from berth.model.errors import BrokenJournalError
from berth.model.fold import nodes, pods
from berth.model.node import Node
from berth.model.pod import Pod
from berth.model.records import JOURNAL_FORMAT, Record
from berth.model.state import Change, Epoch, ObjectChange
from berth.model.storage import PersistentVolumeClaim

DELETED_UIDS_KEPT = 20_000
DELETED_UIDS_KEPT_FOR = timedelta(minutes=10)


def fold(cluster: Cluster, record: Record) -> Sequence[Change]:
    """Apply the journal's next record, and say what it changed."""
    if record.seq != cluster.seq + 1 or record.time is None:
        raise BrokenJournalError(f"the journal goes from record {cluster.seq} to record {record.seq}")
    cluster.seq, cluster.time = record.seq, record.time
    if isinstance(record, records.BaseDecision):
        assert record.service is not None
        cluster.epochs[record.service] = replace(cluster.epochs[record.service], last_number=record.number)
        if isinstance(record, records.Tainted | records.Untainted):
            return nodes.decided(cluster, record)
        return pods.decided(cluster, record)

    match record:
        case records.Applied():
            return _applied(cluster, record)
        case records.Deleted():
            return _deleted(cluster, record)
        case records.Tick():
            _ticked(cluster, record)
        case records.Checkpoint():
            cluster.offsets.update(record.offsets)
            cluster.skipped.update(record.skipped)
        case records.SyncStarted():
            cluster.syncs[record.source] = Sync(record.full, _expected_in(cluster, record))
        case records.SyncEnded():
            _sync_ended(cluster, record.source)
        case records.Listed():
            _listed(cluster, (record.kind, record.key))
        case records.Refused():
            return _refused(cluster, record)
        case records.Undone():
            return nodes.undone(cluster, record) if record.taint else pods.undone(cluster, record)
        case records.Started():
            return _started(cluster, record)
        case records.Configured():
            cluster.config = record.config
            for service, epoch in cluster.epochs.items():
                cluster.epochs[service] = replace(epoch, ended=service != "admission")
            return pods.forget_advice(cluster)
        case records.Announced():
            cluster.promised_seconds.pop(record.source, None)
            if record.within_seconds:
                cluster.promised_seconds[record.source] = record.within_seconds
        case _:
            assert_never(record)
    return ()


def _applied(cluster: Cluster, record: records.Applied) -> Sequence[Change]:
    new = record.object
    reference = kind, key = new.kind, new.key
    if not record.simulated:
        _listed(cluster, reference)
        if record.source:
            cluster.sources[reference] = record.source
        else:
            cluster.sources.pop(reference, None)

    cluster.awaiting_defaults.pop(reference, None)
    if record.provisional or _lacks_class(new):
        cluster.awaiting_defaults[reference] = None

    if isinstance(new, Pod):
        return [pods.applied(cluster, key, new)]
    if isinstance(new, Node):
        return [nodes.applied(cluster, new)]
    old = cluster.objects[kind].get(key)
    cluster.objects[kind][key] = new
    cluster.applied_seqs[reference] = record.seq
    return [ObjectChange(old, new)]


def _lacks_class(new: object) -> bool:
    if isinstance(new, PersistentVolumeClaim):
        return new.spec.storage_class_name is None and not new.spec.volume_name
    return isinstance(new, Pod) and new.spec.priority is None and bool(new.spec.priority_class_name)


def _deleted(cluster: Cluster, record: records.Deleted) -> Sequence[Change]:
    if record.uid:
        _remember_deleted(cluster, record.uid)
    old = cluster.find(record.kind, record.key)
    if old is None or (record.uid and old.metadata.uid not in ("", record.uid)):
        return ()
    reference = (record.kind, record.key)
    _listed(cluster, reference)
    cluster.sources.pop(reference, None)
    cluster.awaiting_defaults.pop(reference, None)
    if isinstance(old, Pod):
        return [cluster.put_pod(record.key, None)]
    if isinstance(old, Node):
        return [nodes.deleted(cluster, record.key), *pods.lose_nominations(cluster, record.key)]
    del cluster.objects[record.kind][record.key], cluster.applied_seqs[reference]
    return [ObjectChange(old, None)]


def _remember_deleted(cluster: Cluster, uid: str) -> None:
    remembered = cluster.deleted_uids
    remembered[uid] = cluster.time
    remembered.move_to_end(uid)
    oldest_kept = cluster.time - DELETED_UIDS_KEPT_FOR
    while len(remembered) > DELETED_UIDS_KEPT or next(iter(remembered.values())) < oldest_kept:
        remembered.popitem(last=False)


def _ticked(cluster: Cluster, tick: records.Tick) -> None:
    elapsed = cluster.time - (cluster.ticked_at or cluster.time)
    cluster.input_ended = tick.last or (cluster.input_ended and not tick.listening)
    if tick.listening:
        cluster.listened += elapsed
        cluster.doubt = max(cluster.doubt - elapsed, timedelta())
    elif not cluster.input_ended:
        grace = cluster.config.settings.lifecycle.node_monitor_grace_period_seconds
        cluster.doubt = min(cluster.doubt + elapsed, timedelta(seconds=grace))
    cluster.ticked_at, cluster.listening = cluster.time, tick.listening
    cluster.heartbeats.update(dict.fromkeys(tick.heard, Heartbeat(tick.seq, cluster.listened)))


def _expected_in(cluster: Cluster, sync: records.SyncStarted) -> dict[Reference, None]:
    if not sync.full:
        return {}
    return {
        reference: None
        for reference in cluster.references()
        if cluster.sources.get(reference, "") == sync.source
        and (not sync.kinds or reference[0] in sync.kinds)
    }


def _listed(cluster: Cluster, reference: Reference) -> None:
    for sync in cluster.syncs.values():
        sync.unlisted.pop(reference, None)


def _sync_ended(cluster: Cluster, source: str) -> None:
    del cluster.syncs[source]
    if not cluster.syncs and cluster.awaiting_defaults:
        cluster.awaiting_defaults = {
            reference: None
            for reference in cluster.awaiting_defaults
            if _lacks_class(cluster.find(*reference))
        }


def _started(cluster: Cluster, record: records.Started) -> Sequence[Change]:
    if record.format > JOURNAL_FORMAT:
        raise BrokenJournalError(f"the journal is in format {record.format}, from berth {record.version}")
    cluster.epochs[record.service] = Epoch(record.seq, record.instance, record.version)
    return pods.release_all(cluster) if record.service == "scheduler" else ()


def _refused(cluster: Cluster, record: records.Refused) -> Sequence[Change]:
    proposal = record.proposal
    epoch = cluster.epochs[proposal.service]
    # A proposal that fell with an earlier one does not bring down those made since.
    refused_seq = epoch.refused_seq if proposal.basis < epoch.refused_seq else record.seq
    cluster.epochs[proposal.service] = replace(
        epoch, last_number=proposal.number, refused_seq=refused_seq, ended=record.ends_epoch
    )
    return pods.refused(cluster, proposal)
