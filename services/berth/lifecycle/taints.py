"""Which taints a node should gain and lose."""

from typing import NamedTuple

from berth.model.fold.nodes import OPPOSITE, condition_taints
from berth.model.node import TAINT_KEY_BY_CONDITION, UNREACHABLE, UNSCHEDULABLE, Node, Taint
from berth.model.records import Tainted, Untainted
from berth.model.state import HeldTaint

CORDON = Taint(UNSCHEDULABLE, "NoSchedule")
MANAGED = {
    CORDON.identity,
    *(Taint(key, "NoSchedule").identity for key in TAINT_KEY_BY_CONDITION.values()),
    *OPPOSITE,
}


def unready_key(node: Node, *, silent: bool) -> str | None:
    """`not-ready`, `unreachable` or None. A node that reports no readiness is scheduled onto, so is ready."""
    if silent:
        return UNREACHABLE
    ready = node.status.condition("Ready")
    return TAINT_KEY_BY_CONDITION.get(("Ready", ready.status)) if ready else None


class Checkup(NamedTuple):
    """A node as lifecycle sees it. `evicting` is the `NoExecute` taint that its health calls for."""

    node: Node
    held: dict[str, HeldTaint]
    silent: bool
    evicting: Taint | None

    def additions(self) -> list[Tainted]:
        """Only the first `NoExecute` waits for the zone's turn. Its opposite follows at once."""
        added = [self.tainted(taint) for taint in self._no_schedule() if not self._holds(taint)]
        if self.evicting and self.evicting.identity not in self.held and not self.needs_turn():
            added.append(self.tainted(self.evicting))
        return added

    def removals(self, *, swapping: bool) -> list[Untainted]:
        """Unless it is `swapping`, an unready node keeps whichever `NoExecute` it has."""
        wanted = {taint.identity for taint in self._no_schedule()}
        if self.evicting:
            wanted.update([self.evicting.identity] if swapping else OPPOSITE)
        return [
            Untainted(self.node.key, held.taint)
            for identity, held in self.held.items()
            if identity not in wanted and self._manages(held)
        ]

    def needs_turn(self) -> bool:
        return self.evicting is not None and self.held.keys().isdisjoint(OPPOSITE)

    def threats(self) -> tuple[HeldTaint, ...]:
        """The `NoExecute` taints, without those that are about to be lifted."""
        return tuple(
            held
            for held in self.held.values()
            if held.taint.effect == "NoExecute" and (self.evicting or not self._manages(held))
        )

    def tainted(self, taint: Taint) -> Tainted:
        opposite = OPPOSITE.get(taint.identity)
        replaced = self.held.get(opposite.identity) if opposite else None
        return Tainted(self.node.key, taint, self._is_silence(taint), replaced.since if replaced else None)

    def _no_schedule(self) -> list[Taint]:
        taints = dict.fromkeys(condition_taints(self.node, silent=self.silent))
        return [*taints, CORDON] if self.node.spec.unschedulable else [*taints]

    def _holds(self, taint: Taint) -> bool:
        """The fold knows that a node is silent only from a taint that says so."""
        held = self.held.get(taint.identity)
        if held is None:
            return False
        overrules = self._is_silence(taint) and unready_key(self.node, silent=False) != UNREACHABLE
        return held.silence or not overrules

    def _is_silence(self, taint: Taint) -> bool:
        return self.silent and taint.key == UNREACHABLE

    def _manages(self, held: HeldTaint) -> bool:
        """A node with no conditions was written by hand, and only its taints tell of its health."""
        return held.taint.identity in MANAGED and bool(held.seq or self.node.status.conditions)
