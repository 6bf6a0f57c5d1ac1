"""ReplicaSets and ReplicationControllers: so many pods, not counting those on their way out."""

from collections import Counter
from datetime import datetime, timedelta

from berth.model.pod import PodTemplate
from berth.model.state import PodInfo
from berth.model.workloads import ReplicaSet, ReplicationController
from berth.standins.controllers.base import Controller
from berth.standins.pods import REVISION, as_template, is_active, is_ready, stamped

DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"

_PHASES = {"Unknown": 1, "Running": 2}


class ReplicaSetController(Controller[ReplicaSet | ReplicationController]):
    def sync(self) -> None:
        family, template = self.family, self.workload.spec.template
        if template is None:
            return
        if family.active < self.replicas:
            template = self._live_template() or stamped(template, self.revision, {})
            for number in range(family.active, self.replicas):
                self.create(template, number)
        elif family.active > self.replicas:
            crowding = self._crowding()
            active = filter(is_active, family.pods.values())
            in_order = sorted(active, key=lambda pod: worth(pod, crowding[pod.node], self.cluster.time))
            for pod in in_order[: family.active - self.replicas]:
                self.outbox.terminate(pod)

    def _live_template(self) -> PodTemplate | None:
        """A Deployment never edits a ReplicaSet's template, so a recorded pod shows what it turns into."""
        pod = self.family.eldest
        recorded = pod and not pod.pod.metadata.annotations.get(REVISION)
        return as_template(pod.pod) if pod and recorded and self.workload.metadata.controller else None

    def _crowding(self) -> Counter[str]:
        """For each node, the active pods of all the Deployment's ReplicaSets."""
        deployment = self.families.deployment_of(self.reference)
        siblings = map(self.families.of, self.families.sets_of(deployment) if deployment else ())
        return Counter(pod.node for family in siblings for pod in family.pods.values() if is_active(pod))


def worth(pod: PodInfo, crowding: int, now: datetime) -> tuple[object, ...]:
    """Scaling down takes the pods for which this is least."""
    metadata, status = pod.pod.metadata, pod.pod.status
    ready = status.condition("Ready") if is_ready(pod) else None
    return (
        pod.standing == "placed",
        _PHASES.get(status.phase, 0),
        is_ready(pod),
        _deletion_cost(metadata.annotations.get(DELETION_COST, "0")),
        -crowding,
        _rough_age(ready.last_transition_time if ready else None, now),
        -max((container.restart_count for container in status.container_statuses), default=0),
        _rough_age(metadata.creation_timestamp, now),
        metadata.uid,
    )


def _deletion_cost(written: str) -> int:
    try:
        return int(written)
    except ValueError:
        return 0


def _rough_age(since: datetime | None, now: datetime) -> int:
    """Ages within one power of two, in nanoseconds, count as equal."""
    return (max(now - since, timedelta()) // timedelta(microseconds=1) * 1000).bit_length() if since else 0
