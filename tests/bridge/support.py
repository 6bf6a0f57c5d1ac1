import json
import os
import subprocess
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from berth.model.cluster import Cluster
from berth.model.fold import fold
from berth.model.records import decode_record
from tests.support import objects
from tests.support.broker import wait_for
from tests.support.live import BERTH, Live

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy" / "kubernetes"
IN_STEP = "in step with the cluster"


def pod(name, **fields):
    return objects.pod(name, **{"schedulerName": "berth"} | fields)


def lease(name):
    return objects.lease(name) | {"spec": {"renewTime": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")}}


def manifests(plane, *components):
    with tempfile.TemporaryDirectory() as overlay:
        base = os.path.relpath(DEPLOY, overlay)
        parts = {"resources": [base], "components": [f"{base}/components/{name}" for name in components]}
        Path(overlay, "kustomization.yaml").write_text(json.dumps(parts))
        return plane.kubectl("kustomize", overlay).stdout


def as_bridge(plane, proxy=None, **options):
    """A kubeconfig for the shipped service account."""
    user = {"token": plane.token_of("berth-bridge", "berth")}
    return plane.kubeconfig(user, server=proxy and proxy.address, **options)


def command(*arguments, exits=0):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("BERTH_")}
    done = subprocess.run(
        [*BERTH, *map(str, arguments)], env=environment, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == exits, done.stdout[-3000:] + done.stderr
    return done


def node_of(plane, name):
    return wait_for(lambda: plane.get("Pod", name)["spec"].get("nodeName"), f"{name} to be bound")


def condition_of(plane, name, kind="PodScheduled"):
    conditions = plane.get("Pod", name)["status"].get("conditions", [])
    return next((each for each in conditions if each["type"] == kind), {})


def event_of(plane, name, reason):
    def found():
        return next((each for each in plane.events_of(name) if each["reason"] == reason), None)

    return wait_for(found, f"a {reason} event for {name}")


def is_terminating(plane, name):
    return "deletionTimestamp" in plane.get("Pod", name)["metadata"]


class Berth(Live):
    """The services, and bridges that hold only the shipped rights."""

    def __init__(self, plane, proxy, brokers, folder):
        super().__init__(brokers, folder)
        self._plane, self._proxy = plane, proxy

    def bridge(self, *arguments, direct=False, port=None, environment=None):
        kubeconfig = as_bridge(self._plane, None if direct else self._proxy)
        arguments = ("--kubeconfig", kubeconfig, *arguments)
        return self.start("bridge", *arguments, port=port, environment=environment)

    def up(self, *arguments, config=(), **options):
        self.run("all", *(("--config", self.file(*config)) if config else ()))
        bridge = self.bridge(*arguments, **options)
        bridge.wait_to_log(IN_STEP)
        return bridge

    def picture(self):
        cluster = Cluster()
        for _, value in self.messages("journal"):
            fold(cluster, decode_record(value.encode()))
        return cluster

    def wait_to_agree(self):
        """Until berth has each pod where the cluster has it, and no other."""

        def agrees():
            actual = {
                "{namespace}/{name}".format(**each["metadata"]): (
                    each["spec"].get("nodeName", ""),
                    "deletionTimestamp" in each["metadata"],
                )
                for each in self._plane.all("Pod")
            }
            return actual == {key: (each.node, each.terminating) for key, each in self.picture().pods.items()}

        wait_for(agrees, "berth's picture to match the cluster")
