from berth.model.state import PodInfo
from berth.plugins.interface import BuiltIn


class PrioritySort(BuiltIn):
    """Higher priority first."""

    def queue_sort(self, pod: PodInfo) -> tuple[int]:
        return (-pod.shape.priority,)
