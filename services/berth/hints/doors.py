"""The distinct demands that parked pods make of a node itself, and which of them a node meets."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from berth.model.selectors import Label, looked_up_by
from berth.model.state import NodeInfo, PodInfo
from berth.plugins.interface import BuiltIn
from berth.plugins.node_rules import LabelRead, NodeRule, Selecting
from berth.plugins.profile import Profile

# Up to this many, it is quicker to try every door than to find out first who has room.
FEW_DOORS = 16


class Door(NamedTuple):
    """All that a pod demands of a node itself, with the plugin behind each demand."""

    rules: tuple[tuple[str, NodeRule], ...]

    def shut_by(self, node: NodeInfo) -> str | None:
        return next((plugin for plugin, rule in self.rules if not rule.admits(node)), None)

    def opens(self, node: NodeInfo, was: NodeInfo | None) -> bool:
        """Whether it is open now and, given how the node `was`, was shut then."""
        return not self.shut_by(node) and (was is None or bool(self.shut_by(was)))

    def labels_read(self) -> list[LabelRead]:
        return [
            label for _, rule in self.rules if isinstance(rule, Selecting) for label in rule.labels_read()
        ]

    def filed_under(self) -> Iterable[Label | None]:
        anchors = (rule.anchors() for _, rule in self.rules if isinstance(rule, Selecting))
        return next(filter(None, anchors), None) or (None,)


def door_of(pod: PodInfo, profile: Profile) -> Door:
    built_in = [plugin for plugin in profile.filter if isinstance(plugin, BuiltIn)]
    return Door(tuple((plugin.name, rule) for plugin in built_in if (rule := plugin.node_rule(pod))))


class Doors:
    """Gives each door a small number for as long as some cohort waits at it."""

    def __init__(self) -> None:
        self.by_id: dict[int, Door] = {}
        self._ids: dict[Door, int] = {}
        self._users: Counter[int] = Counter()
        self._free_ids: list[int] = []
        self._ids_by_anchor: dict[Label | None, set[int]] = {}
        self._labels_read: Counter[LabelRead] = Counter()

    def join(self, door: Door) -> int:
        if (door_id := self._ids.get(door)) is None:
            door_id = self._ids[door] = self._free_ids.pop() if self._free_ids else len(self.by_id)
            self.by_id[door_id] = door
            self._labels_read.update(door.labels_read())
            for anchor in door.filed_under():
                self._ids_by_anchor.setdefault(anchor, set()).add(door_id)
        self._users[door_id] += 1
        return door_id

    def leave(self, door: Door) -> None:
        door_id = self._ids[door]
        self._users[door_id] -= 1
        if self._users[door_id]:
            return
        del self._users[door_id], self.by_id[door_id], self._ids[door]
        self._free_ids.append(door_id)
        for label in door.labels_read():
            self._labels_read[label] -= 1
            if not self._labels_read[label]:
                del self._labels_read[label]
        for anchor in door.filed_under():
            self._ids_by_anchor[anchor].remove(door_id)
            if not self._ids_by_anchor[anchor]:
                del self._ids_by_anchor[anchor]

    def reads(self, key: str, value: str | None) -> bool:
        """Whether a label's taking this value, or going, could open any door."""
        return (key, value) in self._labels_read or (key, None) in self._labels_read

    def may_open(self, node: NodeInfo, was: NodeInfo | None) -> bool:
        filed = [ids for anchor in looked_up_by(node.labels) if (ids := self._ids_by_anchor.get(anchor))]
        if sum(map(len, filed)) > FEW_DOORS:
            return True
        return any(self.by_id[door_id].opens(node, was) for ids in filed for door_id in ids)
