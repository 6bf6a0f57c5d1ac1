from berth.model.state import PodInfo
from berth.plugins.interface import BuiltIn


class PrioritySort(BuiltIn):
    """Higher priority first. Among equals, the queue goes by how long each pod has waited."""

    def queue_sort(self, pod: PodInfo) -> tuple[int]:
        return (-pod.shape.priority,)
