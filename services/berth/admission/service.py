"""Turns events and proposals into numbered, timed records."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from typing import assert_never

from msgspec.structs import replace

from berth import __version__
from berth.admission.defaults import defaulted, with_cluster_defaults
from berth.admission.judge import objection_to
from berth.admission.listening import Listener
from berth.admission.redaction import redacted
from berth.admission.terms import under_terms
from berth.admission.undo import Undoer
from berth.model import events, records
from berth.model.cluster import Cluster
from berth.model.config import Config, Terms
from berth.model.fold import fold
from berth.model.kinds import AnyObject
from berth.model.meta import Object
from berth.model.node import Lease, Node
from berth.model.pod import Pod
from berth.model.policy import PriorityClass
from berth.model.records import Proposal, Record
from berth.model.state import Change
from berth.model.storage import PersistentVolumeClaim, StorageClass
from berth.model.workloads import Workload

# A producer that dies inside a partial sync must not stop all decisions for good.
PARTIAL_SYNC_PATIENCE = timedelta(seconds=60)

Sink = Callable[[Record, Sequence[Change]], None]


class Admission:
    """Folds each record that it makes, then hands it to `sink`. The shell moves its clock."""

    def __init__(self, cluster: Cluster, sink: Sink) -> None:
        self.cluster = cluster
        self.now = cluster.time
        self._sink = sink
        # The config as given, before any terms. A replay has no bridge, and so takes none.
        self._negotiable: Config | None = None
        self._listener = Listener(cluster)
        self._undoer = Undoer(cluster)
        self._skipped: Counter[str] = Counter()
        self._last_event_at: dict[str, datetime] = {}

    def advance(self, now: datetime) -> None:
        """The journal's time never goes back, whatever the clock does."""
        self.now = max(self.now, now.astimezone(UTC))

    def start(self, instance: str, config: Config, *, live: bool = False) -> None:
        if live:
            self._negotiable, config = config, under_terms(config, self.cluster.config.terms)
        previous = self.cluster.epochs.get("admission")
        replaces = previous.seq if previous else 0
        self._append(records.Started("admission", instance, __version__, replaces, records.JOURNAL_FORMAT))
        if previous is None or config != self.cluster.config:
            self._append(records.Configured(config))
        self._last_event_at = dict.fromkeys(self.cluster.syncs, self.now)
        if previous is not None:
            self.tick(drained=False)

    def admit(self, event: events.Event) -> None:
        if event.source in self._last_event_at:
            self._last_event_at[event.source] = self.now
        match event:
            case events.Apply():
                self._apply(event)
            case events.Delete():
                self._delete(event)
            case events.StartSync():
                self._last_event_at[event.source] = self.now
                self._append(records.SyncStarted(event.source, event.full, event.kinds))
            case events.EndSync():
                self._end_sync(event.source)
            case events.Undo():
                self._append_or_skip(self._undoer.undoing(event), "undo of nothing")
            case events.Alive():
                self._append_or_skip(self._listener.announce(event, self.now), "alive")
            case events.Offer(terms=terms):
                self._take_terms(terms)
            case events.Skip():
                self.skip(event.what)
            case _:
                assert_never(event)

    def judge(self, proposal: Proposal | records.Started) -> None:
        epoch = self.cluster.epochs.get(proposal.service)
        if proposal.service == "admission":
            self.skip("stale proposal")
        elif isinstance(proposal, records.Started):
            is_next = proposal.replaces == (epoch.seq if epoch else 0)
            self._append_or_skip(replace(proposal, format=0) if is_next else None, "stale start")
        elif epoch is None or epoch.ended or proposal.epoch != epoch.seq:
            self.skip("stale proposal")
        elif proposal.number <= epoch.last_number:
            self.skip("repeated proposal")
        elif proposal.number > epoch.last_number + 1:
            self._append(records.Refused(proposal, f"proposal {epoch.last_number + 1} is missing", True))
        elif reason := objection_to(proposal, self.cluster, self._listener.heard):
            self._append(records.Refused(proposal, reason))
        else:
            self._accept(proposal)

    def tick(self, *, drained: bool = True, last: bool = False) -> None:
        """`drained` says that the shell has kept up with its input since the last tick."""
        self._append(replace(self._listener.tick(self.now, drained=drained), last=last))
        for source, last_event_at in list(self._last_event_at.items()):
            if not drained:
                self._last_event_at[source] = self.now
            elif not self.cluster.syncs[source].full and self.now - last_event_at > PARTIAL_SYNC_PATIENCE:
                self._end_sync(source)

    @property
    def has_heartbeats(self) -> bool:
        """Whether any node is watched, or will be after the next tick."""
        return bool(self._listener.heard or self.cluster.heartbeats)

    def skip(self, what: str) -> None:
        self._skipped[what] += 1

    def checkpoint(self, offsets: dict[str, int]) -> None:
        if offsets or self._skipped:
            self._append(records.Checkpoint(offsets, dict(self._skipped)))
            self._skipped.clear()

    def _take_terms(self, terms: Terms | None) -> None:
        if self._negotiable is None or terms == self.cluster.config.terms:
            self.skip("terms")
        else:
            self._append(records.Configured(under_terms(self._negotiable, terms)))

    def _accept(self, proposal: Proposal) -> None:
        only_advises = self.cluster.config.only_advises
        for decision in proposal.decisions:
            stamped = replace(
                decision,
                seq=self.cluster.seq + 1,
                time=self.now,
                basis=proposal.basis,
                service=proposal.service,
                epoch=proposal.epoch,
                number=proposal.number,
                advisory=decision.advisory or only_advises(type(decision).__name__, proposal.service),
            )
            self._undoer.note(stamped)
            self._sink(stamped, fold(self.cluster, stamped))

    def _apply(self, event: events.Apply) -> None:
        new = event.object
        if isinstance(new, Lease):
            self.skip("heartbeat" if self._listener.hear_lease(new) else "Lease")
            return
        if not new.metadata.name:
            new = _with_metadata(new, name=new.metadata.generate_name + self._unique(new.kind)[:5])
        kind, key, uid = new.kind, new.key, new.metadata.uid
        if uid in self.cluster.deleted_uids and (new.metadata.resource_version or isinstance(new, Pod)):
            self.skip("already deleted")
            return

        old = self.cluster.find(kind, key)
        if old is not None and uid and old.metadata.uid not in ("", uid):
            self._append(records.Deleted(kind, key, old.metadata.uid, event.simulated))
            old = None
        if old is not None and _is_no_newer(new, old):
            expected = any((kind, key) in sync.unlisted for sync in self.cluster.syncs.values())
            self._append_or_skip(records.Listed(kind, key) if expected else None, "duplicate")
            return

        if isinstance(new, Node) and isinstance(old, Node):
            self._listener.hear_status(old, new)
        new = redacted(self._identified(new, old), self.cluster.config.settings.admission)
        new, provisional = defaulted(new, self.cluster)
        self._append(records.Applied(new, event.source, event.simulated, provisional))
        if isinstance(new, PriorityClass | StorageClass) and not self.cluster.syncs:
            self._finish_defaults()

    def _identified(self, new: AnyObject, old: Object | None) -> AnyObject:
        """Decisions name pods by uid, so each gets one. A workload without one stays a manifest."""
        metadata = new.metadata
        uid = metadata.uid or (old.metadata.uid if old and not isinstance(new, Workload) else "")
        if not uid and isinstance(new, Pod):
            digits = self._unique(new.key)
            uid = "-".join((digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]))
        version = metadata.resource_version or (old.metadata.resource_version if old else "")
        if (uid, version) == (metadata.uid, metadata.resource_version):
            return new
        return _with_metadata(new, uid=uid, resource_version=version)

    def _unique(self, name: str) -> str:
        return hashlib.blake2b(f"{name}@{self.cluster.seq}".encode(), digest_size=16).hexdigest()

    def _delete(self, event: events.Delete) -> None:
        if event.kind == "Lease":
            self.skip("Lease")
            return
        if event.kind == "Node":
            self._listener.forget(event.metadata.name)
        self._append(records.Deleted(event.kind, event.metadata.key, event.metadata.uid, event.simulated))

    def _end_sync(self, source: str) -> None:
        sync = self.cluster.syncs.get(source)
        if sync is None:
            self.skip("end of no sync")
            return
        for kind, key in list(sync.unlisted):
            # Without its uid: if the listing missed an object that lives, its next event restores it.
            self._append(records.Deleted(kind, key))
        if len(self.cluster.syncs) == 1:
            self._finish_defaults()
        self._last_event_at.pop(source, None)
        self._append(records.SyncEnded(source))

    def _finish_defaults(self) -> None:
        for reference in list(self.cluster.awaiting_defaults):
            held = self.cluster.find(*reference)
            assert isinstance(held, Pod | PersistentVolumeClaim)
            if (finished := with_cluster_defaults(held, self.cluster)) is not held:
                self._append(records.Applied(finished, self.cluster.sources.get(reference, "")))

    def _append_or_skip(self, record: Record | None, what: str) -> None:
        if record is None:
            self.skip(what)
        else:
            self._append(record)

    def _append(self, record: Record) -> None:
        stamped = replace(record, seq=self.cluster.seq + 1, time=self.now)
        self._sink(stamped, fold(self.cluster, stamped))


def _with_metadata(new: AnyObject, **fields: str) -> AnyObject:
    return replace(new, metadata=replace(new.metadata, **fields))


def _is_no_newer(new: Object, old: Object) -> bool:
    new_version, old_version = new.metadata.resource_version, old.metadata.resource_version
    if new_version.isdecimal() and old_version.isdecimal():
        return (len(new_version), new_version) <= (len(old_version), old_version)
    return bool(new_version) and new_version == old_version
