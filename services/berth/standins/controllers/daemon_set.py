"""DaemonSets: one pod on each eligible node. A sync looks only at the nodes where something happened."""

from berth.model.state import PodInfo
from berth.model.workloads import DaemonSet, scaled
from berth.standins.controllers.base import Controller
from berth.standins.daemons import home_of, may_start, may_stay, pinned, with_daemon_tolerations
from berth.standins.families import Families
from berth.standins.outbox import Outbox
from berth.standins.pods import CONTROLLER_REVISION_HASH, is_active, stamped


class DaemonSetController(Controller[DaemonSet]):
    def __init__(
        self, manifest: DaemonSet, recorded: DaemonSet | None, outbox: Outbox, families: Families
    ) -> None:
        self._unvisited: dict[str, None] = {}
        self._keys_by_node: dict[str, dict[str, None]] = {}
        # What the last visit to each node found.
        self._eligible: set[str] = set()
        self._unavailable: set[str] = set()
        self._surging: set[str] = set()
        self._awaiting_update: dict[str, PodInfo] = {}
        super().__init__(manifest, recorded, outbox, families)

    def edit(self, manifest: DaemonSet) -> None:
        super().edit(manifest)
        labels = {CONTROLLER_REVISION_HASH: self.revision}
        self._template = stamped(with_daemon_tolerations(manifest.spec.template), self.revision, labels)
        self._unvisited.update(dict.fromkeys(self.cluster.nodes))

    def notice(self, pod: PodInfo) -> None:
        node = home_of(pod)
        self._keys_by_node.setdefault(node, {})[pod.key] = None
        self.notice_node(node)

    def notice_node(self, node: str) -> None:
        self._unvisited[node] = None

    def sync(self) -> None:
        unvisited, self._unvisited = self._unvisited, {}
        for node in sorted(unvisited):
            self._visit(node)
        self._roll()

    def _visit(self, name: str) -> None:
        for found in (self._eligible, self._unavailable, self._surging):
            found.discard(name)
        self._awaiting_update.pop(name, None)
        node, pods = self.cluster.nodes.get(name), self._pods_on(name)
        for pod in pods:
            if node is None or pod.standing == "finished" or not may_stay(self._template.spec, node):
                self.outbox.terminate(pod)
        if node is None or not may_start(self._template.spec, node):
            return
        self._eligible.add(name)
        if not any(map(self.is_available, pods)):
            self._unavailable.add(name)
        if not pods:
            self._create(name)
        elif self.workload.spec.update_strategy.type != "OnDelete":
            self._update(name, list(filter(is_active, pods)))

    def _update(self, node: str, active: list[PodInfo]) -> None:
        """An old pod that is not available costs nothing to replace. Any other waits for its turn."""
        old = next(filter(self.is_outdated, active), None)
        new = next((pod for pod in active if not self.is_outdated(pod)), None)
        if old is None:
            return
        if new and not self.is_available(new):
            self._surging.add(node)
        elif new:
            self.outbox.terminate(old)
        elif self.is_available(old) and self.outbox.follow:
            self._awaiting_update[node] = old
        else:
            self._replace(node, old)

    def _roll(self) -> None:
        written = self.workload.spec.update_strategy.rolling_update
        limit = written.max_surge if self._surges else written.max_unavailable
        allowed = max(scaled(limit or 0, len(self._eligible), round_up=True), 1)
        in_progress = self._surging if self._surges else self._unavailable
        while self._awaiting_update and len(in_progress) < allowed:
            self._replace(*self._awaiting_update.popitem())

    def _replace(self, node: str, old: PodInfo) -> None:
        if self._surges:
            self._surging.add(node)
            self._create(node)
        else:
            self._unavailable.add(node)
            self.outbox.terminate(old)

    @property
    def _surges(self) -> bool:
        written = self.workload.spec.update_strategy.rolling_update.max_surge
        return scaled(written or 0, 1, round_up=True) > 0

    def _pods_on(self, node: str) -> list[PodInfo]:
        owned = self.family.pods
        keys = [key for key in self._keys_by_node.pop(node, ()) if key in owned]
        if keys:
            self._keys_by_node[node] = dict.fromkeys(keys)
        return [owned[key] for key in keys]

    def _create(self, node: str) -> None:
        self.create(pinned(self._template, node), f"{node}/{self.revision}")
