"""Replaces evicted pods whose controller is recorded or unknown, with clones of themselves."""

from typing import NamedTuple

from msgspec.structs import replace

from berth.model.cluster import Reference
from berth.model.meta import OwnerReference
from berth.model.pod import PodTemplate
from berth.model.state import PodChange, PodInfo
from berth.model.workloads import DaemonSet
from berth.standins.daemons import home_of, may_start, pinned, with_daemon_tolerations
from berth.standins.names import generated_name
from berth.standins.outbox import Outbox
from berth.standins.patience import Patience
from berth.standins.pods import as_template, stamped
from berth.standins.workloads import Workloads

# A static pod's controller is its node.
_KEEP_NAMES = ("StatefulSet", "Node")
_KEEP_NODES = ("DaemonSet", "Node")


class Debt(NamedTuple):
    """A pod to make, once the pod at the key `after` is gone and `node` takes it. Either may be empty."""

    namespace: str
    name: str
    template: PodTemplate
    owner: OwnerReference
    after: str = ""
    node: str = ""

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def debtor(self) -> Reference:
        return self.owner.kind, f"{self.namespace}/{self.owner.name}"


class Replacements:
    """A clone's name follows from the evicted pod's uid, so stand-ins that start again make no second one."""

    def __init__(self, outbox: Outbox, workloads: Workloads, patience: Patience) -> None:
        self._outbox = outbox
        self._cluster = outbox.cluster
        self._workloads = workloads
        self._patience = patience
        self._debts: dict[str, Debt] = {}
        self._keys_by_node: dict[str, dict[str, None]] = {}
        self._unchecked: dict[str, None] = {}

    def pod_changed(self, change: PodChange) -> None:
        old, new = change.old, change.new
        if old is None and new is not None:
            self._debts.pop(new.key, None)
        was_evicted = old is not None and old.evicted_at is not None
        if new is not None and new.evicted_at and not was_evicted and (debt := debt_for(new)):
            self._owe(debt)
        elif old is not None and was_evicted and (debt := debt_for(old)):
            if new is None:
                self._unchecked[debt.key] = None
            elif new.evicted_at is None:
                self._debts.pop(debt.key, None)

    def node_changed(self, node: str) -> None:
        self._unchecked.update(self._keys_by_node.pop(node, {}))

    def node_added(self, node: str) -> None:
        """No recording holds the daemon pods of a node that is only simulated."""
        for daemon_set in self._cluster.all(DaemonSet).values():
            metadata = daemon_set.metadata
            template = stamped(with_daemon_tolerations(daemon_set.spec.template), "", {})
            owner = OwnerReference("DaemonSet", metadata.name, "apps/v1", metadata.uid, controller=True)
            self._owe(
                Debt(metadata.namespace, generated_name(metadata.name, node), template, owner, node=node)
            )

    def owner_deleted(self, owner: Reference) -> None:
        self._debts = {key: debt for key, debt in self._debts.items() if debt.debtor != owner}

    def act(self) -> None:
        unchecked, self._unchecked = self._unchecked, {}
        for key in unchecked:
            debt = self._debts.get(key)
            if debt is None or debt.after in self._cluster.pods:
                continue
            if self._patience.is_spent(debt.debtor):
                self._unchecked[key] = None
            else:
                self._settle(debt)

    def _owe(self, debt: Debt) -> None:
        if debt.debtor not in self._workloads.controllers:
            self._debts[debt.key] = debt
            self._unchecked[debt.key] = None

    def _settle(self, debt: Debt) -> None:
        node = self._cluster.nodes.get(debt.node)
        if node and debt.owner.kind == "DaemonSet" and not may_start(debt.template.spec, node):
            self._keys_by_node.setdefault(debt.node, {})[debt.key] = None
            return
        del self._debts[debt.key]
        lost_its_node = debt.node and node is None
        if lost_its_node or debt.debtor in self._workloads.controllers or self._outbox.has("Pod", debt.key):
            return
        template = debt.template
        if debt.owner.kind == "DaemonSet":
            template = pinned(template, debt.node)
        elif debt.node:
            template = replace(template, spec=replace(template.spec, node_name=debt.node))
        self._outbox.create_pod(debt.namespace, debt.name, template, debt.owner)


def debt_for(pod: PodInfo) -> Debt | None:
    """A pod that had finished has been replaced already, if it was going to be."""
    owner, metadata = pod.shape.controller, pod.pod.metadata
    if owner is None or pod.standing == "finished":
        return None
    return Debt(
        metadata.namespace,
        metadata.name if owner.kind in _KEEP_NAMES else generated_name(owner.name, pod.uid),
        as_template(pod.pod),
        owner,
        after=pod.key if owner.kind in _KEEP_NAMES + _KEEP_NODES else "",
        node=home_of(pod) if owner.kind in _KEEP_NODES else "",
    )
