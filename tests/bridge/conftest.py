import json

import pytest
import yaml

from tests.bridge.proxy import Proxy
from tests.bridge.support import Berth, manifests
from tests.support.control_plane import CONTROLLERS, ControlPlane
from tests.support.objects import make


@pytest.fixture(autouse=True)
def no_other_cluster(monkeypatch, tmp_path):
    """No test may find the kubeconfig of whoever runs it."""
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "no-kubeconfig"))
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)


@pytest.fixture(scope="session")
def control_plane():
    """With the shipped manifests applied. Their own pods, which no kubelet would run, are left out."""
    with ControlPlane() as plane:
        shipped = [each for each in yaml.safe_load_all(manifests(plane)) if each["kind"] != "Deployment"]
        plane.kubectl("apply", "-f", "-", feed="".join(map(json.dumps, shipped)))
        plane.create(make("PriorityClass", "urgent", "scheduling.k8s.io/v1", value=1000))
        yield plane


@pytest.fixture
def plane(control_plane):
    control_plane.clear()
    return control_plane


@pytest.fixture
def controllers(plane):
    with plane.running("kube-controller-manager", f"--controllers={CONTROLLERS}"):
        yield


@pytest.fixture
def kube_scheduler(plane):
    with plane.running("kube-scheduler"):
        yield


@pytest.fixture
def proxy(plane):
    with Proxy(plane) as proxy:
        yield proxy


@pytest.fixture
def berth(plane, proxy, broker, tmp_path):
    with Berth(plane, proxy, broker, tmp_path) as berth:
        yield berth
    for process in berth.processes:
        print(process.output[-5000:])
