from berth.engine.view import Nodes
from berth.model.state import PodInfo
from berth.plugins.interface import BuiltIn, Rejection


class UnmetRequirements(BuiltIn):
    """berth's own, and always on: a pod that it cannot judge stays pending, and is not bound on a guess."""

    def pre_filter(self, pod: PodInfo, nodes: Nodes) -> Rejection | None:
        spec = pod.shape.spec
        if spec.priority is None and spec.priority_class_name:
            return Rejection(f"no PriorityClass with name {spec.priority_class_name} was found")
        if spec.resource_claims:
            return _not_honoured("spec.resourceClaims")
        if spec.workload_ref:
            return _not_honoured("spec.workloadRef")
        if spec.scheduling_group:
            return _not_honoured("spec.schedulingGroup")
        for toleration in spec.tolerations:
            if toleration.operator in ("Gt", "Lt"):
                return _not_honoured(f"the toleration operator {toleration.operator}")
        return None


def _not_honoured(requirement: str) -> Rejection:
    return Rejection(f"berth does not honour {requirement} yet")
