"""What ties a journal that is read as input to the replay that reads it."""

from berth.model.cluster import Cluster
from berth.model.events import Event, Skip, Undo
from berth.model.records import Undone

# The source of the syncs that the shell puts around events that share a time.
BRACKET_SOURCE = "berth/replay"


class RecordedUndo(Skip, frozen=True, kw_only=True, tag="SKIP"):
    """A journal's `Undone`. Its number means nothing in another run, so it is a skip until resolved."""

    undone: Undone

    def resolved(self, cluster: Cluster) -> Event:
        """An undo of the same decision, if this run has made it too."""
        undone, seq = self.undone, 0
        if undone.taint and (node := cluster.nodes.get(undone.node)):
            seq = next((held.seq for held in node.held_taints if held.taint == undone.taint), 0)
        elif (pod := cluster.pods.get(undone.pod)) and undone.node == (pod.node or pod.nominated):
            seqs = {"Bound": pod.bound_seq, "Evicted": pod.evicted_seq, "Nominated": pod.nominated_seq}
            seq = seqs.get(undone.decision, 0)
        return Undo(seq, undone.reason) if seq else self
