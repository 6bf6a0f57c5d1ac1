"""How a change makes one node more welcoming, whichever plugin had rejected it.

A node reports only the first filter that it fails. So a pod that a full node turned away must still hear
of a taint that comes and goes there later, though the taint never rejected it.
"""

from typing import NamedTuple

from berth.hints.cohort import Cohort
from berth.hints.room import RoomIndex, rooms_on
from berth.model.cluster import Cluster
from berth.model.resources import Amounts
from berth.model.state import Change, NodeChange, NodeInfo
from berth.plugins.departures import changed_labels, departed
from berth.plugins.node_resources_fit import NodeResourcesFit


class Opening(NamedTuple):
    """The node is new, or has `gained` room, or differs in more than that from how it `was`."""

    node: str
    gained: Amounts | None = None
    was: NodeInfo | None = None

    def plugin(self, cohort: Cohort) -> str:
        if self.was is not None and (shut_by := cohort.door.shut_by(self.was)):
            return shut_by
        is_new = self.gained is None and self.was is None
        return cohort.rejecters[0].name if is_new and cohort.rejecters else NodeResourcesFit.name

    def candidates(self, room: RoomIndex, node: NodeInfo) -> list[Cohort]:
        was = self.was
        if was is not None and (was.cordoned, was.taints) == (node.cordoned, node.taints):
            keys = changed_labels(NodeChange(was, node))
            if not any(room.doors.reads(key, node.labels.get(key)) for key in keys):
                return []
        return room.admitted(node, self.gained, was)

    def admits(self, cohort: Cohort, cluster: Cluster) -> bool:
        """For a change that the scheduler had not seen, where what fitted before is not known."""
        node = cluster.nodes.get(self.node)
        return (
            node is not None
            and not cohort.door.shut_by(node)
            and any(
                all(amount <= room.get(resource, 0) for resource, amount in cohort.requests.items())
                for room in rooms_on(node, cluster, cohort.pod.shape.priority, cohort.preempts)
            )
        )


def openings_in(change: Change) -> list[Opening]:
    if gone := departed(change):
        return [Opening(gone.counts_on, gained=gone.shape.requests)]
    if not isinstance(change, NodeChange) or change.new is None:
        return []
    old, new = change.old, change.new
    if old is None:
        return [Opening(new.name)]
    openings = [Opening(new.name, was=old)] if old.spec_seq != new.spec_seq else []
    gained = {
        resource: amount - old.allocatable.get(resource, 0) for resource, amount in new.allocatable.items()
    }
    if any(amount > 0 for amount in gained.values()):
        openings.append(Opening(new.name, {resource: max(amount, 0) for resource, amount in gained.items()}))
    return openings
