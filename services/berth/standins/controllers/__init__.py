"""One controller for each kind of workload. Each instance runs one manifest."""

from typing import Any

from berth.standins.controllers.base import Controller
from berth.standins.controllers.daemon_set import DaemonSetController
from berth.standins.controllers.deployment import DeploymentController
from berth.standins.controllers.job import JobController
from berth.standins.controllers.replica_set import ReplicaSetController
from berth.standins.controllers.stateful_set import StatefulSetController

CONTROLLERS: dict[str, type[Controller[Any]]] = {
    "DaemonSet": DaemonSetController,
    "Deployment": DeploymentController,
    "Job": JobController,
    "ReplicaSet": ReplicaSetController,
    "ReplicationController": ReplicaSetController,
    "StatefulSet": StatefulSetController,
}
