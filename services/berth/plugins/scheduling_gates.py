from berth.model.state import PodInfo
from berth.plugins.interface import BuiltIn, Rejection


class SchedulingGates(BuiltIn):
    """A pod is not tried until its gates are gone."""

    def pre_enqueue(self, pod: PodInfo) -> Rejection | None:
        if gates := pod.shape.spec.scheduling_gates:
            return Rejection(f"waiting for scheduling gates: [{' '.join(gate.name for gate in gates)}]")
        return None
