"""A journal with every type of record and kind of object, which leaves no part of the fold at its default.

It is made to be folded, not verified: no service would decide these things.
"""

from datetime import timedelta

from msgspec.structs import replace

from berth.model import records
from berth.model.cluster import Cluster
from berth.model.config import Config
from berth.model.fold import fold
from berth.model.kinds import KINDS
from berth.model.meta import ObjectMeta
from berth.model.node import UNREACHABLE, Taint
from tests.formats.filling import filled
from tests.support.objects import node, pod
from tests.support.story import START, events_of

TAINT = Taint(UNREACHABLE, "NoExecute", "why")


class Journal:
    def __init__(self):
        self.records, self.cluster = [], Cluster()

    def add(self, kind, /, **fields):
        """Fields that are not given are filled in."""
        seq = self.cluster.seq + 1
        record = filled(kind, **fields, seq=seq, time=START + timedelta(seconds=seq / 4))
        self.records.append(record)
        fold(self.cluster, record)
        return record

    def apply(self, *documents, **fields):
        for event in events_of(*documents):
            held = replace(
                event.object, metadata=replace(event.object.metadata, uid=event.object.metadata.name)
            )
            self.add(records.Applied, **{"simulated": False, "provisional": False} | fields, object=held)

    def decide(self, service, kind, /, pod=None, **fields):
        epoch = self.cluster.epochs[service]
        stamps = {"service": service, "epoch": epoch.seq, "number": epoch.last_number + 1, "advisory": False}
        subject = {"pod": f"default/{pod}", "uid": pod} if pod else {}
        return self.add(kind, **stamps | subject | fields, basis=self.cluster.seq)


def every_record():
    journal = Journal()
    _open(journal)
    _schedule(journal)
    _lose_nodes(journal)
    _close(journal)
    return journal


def _open(journal):
    journal.add(records.Started, service="admission", replaces=0, format=records.JOURNAL_FORMAT)
    journal.add(records.Configured, config=filled(Config))
    for service in ("scheduler", "hints", "lifecycle", "descheduler"):
        journal.add(records.Started, service=service, replaces=0, format=0)
    journal.add(records.Announced)
    journal.add(records.SyncStarted)
    for kind in KINDS.values():
        metadata = filled(ObjectMeta, namespace="team" if kind.namespaced else "")
        journal.add(records.Applied, object=filled(kind, metadata=metadata))
    journal.apply(node("n1"), node("n2"), node("gone"), pod("orphan", on="gone"))
    journal.apply(
        *(pod(name, cpu="1") for name in ("bound", "undone", "advised", "gated", "failed", "urgent"))
    )
    journal.apply(
        pod("victim", memory="1Gi", on="n1"), pod("done", status={"phase": "Succeeded"}), pod("held")
    )
    journal.add(records.Listed, kind="Node", key="n1")
    journal.add(records.SyncEnded)


def _schedule(journal):
    journal.decide("scheduler", records.Reserved, "bound", node="n1")
    journal.decide("scheduler", records.Bound, "bound", node="n1")
    journal.decide("scheduler", records.Reserved, "held", node="n2")
    journal.decide("scheduler", records.Bound, "advised", node="n2", advisory=True)
    undone = journal.decide("scheduler", records.Bound, "undone", node="n2")
    journal.add(records.Undone, undoes=undone.seq, decision="Bound", pod=undone.pod, node="n2", taint=None)
    journal.decide("scheduler", records.Gated, "gated")
    journal.decide("hints", records.Requeued, "gated")
    journal.decide("scheduler", records.Failed, "failed")
    journal.decide("scheduler", records.Unschedulable, "urgent")
    journal.decide("scheduler", records.Nominated, "urgent", node="n1")
    journal.decide("scheduler", records.Evicted, "victim", node="n1")
    journal.add(records.Checkpoint)


def _lose_nodes(journal):
    journal.add(records.Tick, heard=("n1",), listening=True, last=False)
    journal.add(records.Tick, heard=("n2",), listening=True, last=False)
    for name in ("n1", "n2"):
        tainted = journal.decide("lifecycle", records.Tainted, node=name, taint=TAINT)
    journal.add(records.Undone, undoes=tainted.seq, decision="Tainted", node="n2", taint=TAINT)
    journal.decide("lifecycle", records.Untainted, node="n2", taint=TAINT)
    journal.add(records.Deleted, kind="Node", key="gone", uid="gone")
    journal.add(records.Tick, heard=(), last=False)


def _close(journal):
    epoch = journal.cluster.epochs["descheduler"].seq
    eviction = records.Evicted("default/bound", "bound", "n1", "PodLifeTime")
    journal.add(records.Refused, proposal=records.Proposal("descheduler", epoch, 2, epoch, (eviction,)))
    journal.add(records.SyncStarted, kinds=("Node",))
    journal.apply(pod("late"), provisional=True)
    journal.add(records.Tick, heard=())
