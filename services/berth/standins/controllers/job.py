"""Jobs. Nothing tells how long their pods run, so they run until an event says that they have finished."""

from berth.model.state import PodInfo
from berth.model.workloads import Job
from berth.standins.controllers.base import Controller
from berth.standins.controllers.replica_set import worth
from berth.standins.families import Families
from berth.standins.outbox import Outbox
from berth.standins.pods import is_active, stamped


class JobController(Controller[Job]):
    def __init__(self, manifest: Job, recorded: Job | None, outbox: Outbox, families: Families) -> None:
        # By uid, since a completion still counts once its pod has been deleted.
        self._succeeded: set[str] = set()
        super().__init__(manifest, recorded, outbox, families)

    def edit(self, manifest: Job) -> None:
        super().edit(manifest)
        spec = manifest.spec
        self.replicas = (
            spec.parallelism if spec.completions is None else min(spec.parallelism, spec.completions)
        )

    def notice(self, pod: PodInfo) -> None:
        if pod.pod.status.phase == "Succeeded":
            self._succeeded.add(pod.uid)

    def sync(self) -> None:
        family, wanted = self.family, self._wanted()
        if family.active < wanted:
            labels = {"job-name": self.name, "controller-uid": self.owner.uid}
            labels |= {f"batch.kubernetes.io/{key}": value for key, value in labels.items()}
            template = stamped(self.workload.spec.template, self.revision, labels)
            for number in range(family.active, wanted):
                self.create(template, len(family.pods) + number)
        elif family.active > wanted:
            active = filter(is_active, family.pods.values())
            for pod in sorted(active, key=lambda pod: worth(pod, 0, self.cluster.time))[
                : family.active - wanted
            ]:
                self.outbox.terminate(pod)

    def _wanted(self) -> int:
        spec = self.workload.spec
        if spec.suspend:
            return 0
        if spec.completions is None:
            # A work queue: after the first success, the pods that run are left to finish.
            return self.family.active if self._succeeded else spec.parallelism
        return max(min(spec.parallelism, spec.completions - len(self._succeeded)), 0)
