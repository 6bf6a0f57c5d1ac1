"""Whether disruption budgets allow an eviction."""

from berth.model.cluster import Cluster
from berth.model.policy import PodDisruptionBudget
from berth.model.selectors import as_selector
from berth.model.state import PodInfo


def blocking_budget(cluster: Cluster, pod: PodInfo) -> PodDisruptionBudget | None:
    for budget in cluster.all(PodDisruptionBudget).values():
        covers = budget.metadata.namespace == pod.shape.namespace
        spent = budget.status is None or budget.status.disruptions_allowed <= 0
        if covers and spent and as_selector(budget.spec.selector).matches(pod.shape.labels):
            return budget
    return None
