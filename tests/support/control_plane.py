"""A real Kubernetes control plane on loopback: etcd, the API server and controllers, with no kubelets."""

import http.client
import json
import os
import shutil
import ssl
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path
from uuid import uuid4

import pytest

from berth.bridge.api import path_of
from berth.model.kinds import KINDS
from tests.support.broker import free_ports, wait_for

VERSION = "1.34.3"
PACKAGES = f"kubernetes-server={VERSION} kubernetes-client={VERSION} etcd"
# No kubelet renews a Lease here, so the node lifecycle controller would taint every node.
CONTROLLERS = "deployment,replicaset,statefulset,daemonset,disruption,persistentvolume-binder"
WITHOUT_ADMISSION = "TaintNodesByCondition,StorageObjectInUseProtection,ServiceAccount"


def binaries():
    prefix = Path.home() / ".cache" / f"kubernetes-{VERSION}"
    folder = Path(os.environ.get("KUBE_BIN") or prefix / "bin")
    if not ((folder / "kube-apiserver").exists() and shutil.which("openssl")):
        pytest.skip(
            f"This needs openssl and Kubernetes: micromamba create -p {prefix} -c conda-forge {PACKAGES}, "
            "or set KUBE_BIN to a folder with etcd, kubectl and the control plane's programs"
        )
    return folder


class ControlPlane:
    """Its methods act as an administrator."""

    def __init__(self):
        self.programs = binaries()
        self.folder = Path(tempfile.mkdtemp(prefix="control-plane-"))
        self.port, self._store_port, self._peer_port = free_ports(3)
        self.authority = self.folder / "apiserver.crt"
        self._token = uuid4().hex
        self._processes = {}
        self.admin = self.kubeconfig({"token": self._token})

    def __enter__(self):
        try:
            store, peer = f"http://127.0.0.1:{self._store_port}", f"http://127.0.0.1:{self._peer_port}"
            self.start(
                "etcd",
                f"--data-dir={self.folder}/etcd",
                f"--listen-client-urls={store}",
                f"--advertise-client-urls={store}",
                f"--listen-peer-urls={peer}",
                f"--initial-advertise-peer-urls={peer}",
                f"--initial-cluster=default={peer}",
            )
            # One key signs tokens, and is that of an administrator's certificate.
            signing = "openssl req -x509 -nodes -newkey rsa:2048 -keyout account.key -out admin.crt -subj"
            subject = "/CN=admin/O=system:masters"
            subprocess.run([*signing.split(), subject], cwd=self.folder, check=True, capture_output=True)
            (self.folder / "tokens.csv").write_text(f"{self._token},admin,admin,system:masters\n")
            self.start_api_server()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for program in list(self._processes):
            self.kill(program)
        shutil.rmtree(self.folder)

    def start(self, program, *flags):
        environment = os.environ | {"KUBECONFIG": str(self.admin)}
        with (self.folder / f"{program}.log").open("ab") as log:
            command = [self.programs / program, *flags]
            self._processes[program] = subprocess.Popen(command, env=environment, stdout=log, stderr=log)

    def kill(self, program):
        process = self._processes.pop(program)
        process.kill()
        process.wait()

    def start_api_server(self):
        self.start(
            "kube-apiserver",
            f"--etcd-servers=http://127.0.0.1:{self._store_port}",
            f"--secure-port={self.port}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--cert-dir={self.folder}",
            f"--token-auth-file={self.folder}/tokens.csv",
            f"--client-ca-file={self.folder}/admin.crt",
            "--authorization-mode=RBAC",
            f"--service-account-key-file={self.folder}/account.key",
            f"--service-account-signing-key-file={self.folder}/account.key",
            "--service-account-issuer=https://127.0.0.1",
            "--service-cluster-ip-range=10.0.0.0/16",
            f"--disable-admission-plugins={WITHOUT_ADMISSION}",
        )

        def is_ready():
            log = self.folder / "kube-apiserver.log"
            assert self._processes["kube-apiserver"].poll() is None, log.read_text()[-3000:]
            try:
                paths = ("/readyz", "/api/v1/namespaces/default", "/api/v1/namespaces/kube-node-lease")
                return all(self.request("GET", path)[0] == 200 for path in paths)
            except (OSError, http.client.HTTPException):
                return False

        wait_for(is_ready, "the API server", 180)

    @contextmanager
    def running(self, program, *flags):
        """The controller manager or the scheduler. Left on, it would write into the next test."""
        self.start(program, f"--kubeconfig={self.admin}", "--leader-elect=false", "--secure-port=0", *flags)
        try:
            yield
        finally:
            self.kill(program)

    def kubeconfig(self, user, *, server=None, namespace=None, current="test"):
        cluster = {
            "server": server or f"https://127.0.0.1:{self.port}",
            "certificate-authority": str(self.authority),
        }
        context = {"cluster": "test", "user": "test"} | ({"namespace": namespace} if namespace else {})
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": current,
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": user}],
            "contexts": [{"name": "test", "context": context}],
        }
        path = self.folder / f"kubeconfig-{uuid4().hex[:8]}"
        path.write_text(json.dumps(config))
        return path

    def token_of(self, account, namespace):
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token"
        return self.call("POST", path, {"spec": {}})["status"]["token"]

    def kubectl(self, *arguments, feed=None, environment=None):
        command = [self.programs / "kubectl", *map(str, arguments)]
        own = {"KUBECONFIG": str(self.admin), "KUBECACHEDIR": str(self.folder / "cache"), "KUBERC": "off"}
        environment = os.environ | own | (environment or {})
        done = subprocess.run(
            command, env=environment, input=feed, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, done.stderr
        return done

    def connection(self):
        context = ssl.create_default_context(cafile=self.authority)
        return http.client.HTTPSConnection("127.0.0.1", self.port, context=context, timeout=60)

    def request(self, method, path, body=None):
        media = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": media}
        with closing(self.connection()) as connection:
            connection.request(method, path, None if body is None else json.dumps(body), headers)
            answer = connection.getresponse()
            return answer.status, answer.read()

    def call(self, method, path, body=None):
        status, answer = self.request(method, path, body)
        assert status < 300, answer
        return json.loads(answer)

    def create(self, *objects):
        for each in objects:
            created = self.call("POST", _path(each["kind"], each["metadata"].get("namespace"), ""), each)
        return created

    def get(self, kind, name, namespace=None):
        """None if there is none."""
        status, answer = self.request("GET", _path(kind, namespace, name))
        assert status in (200, 404), answer
        return json.loads(answer) if status == 200 else None

    def all(self, kind):
        return self.call("GET", path_of(kind))["items"]

    def patch(self, kind, name, change, part=""):
        return self.call("PATCH", _path(kind, None, name) + part, change)

    def delete(self, kind, name, namespace=None):
        """At once: there is no kubelet to end a pod."""
        status, answer = self.request("DELETE", f"{_path(kind, namespace, name)}?gracePeriodSeconds=0")
        assert status in (200, 202, 404), answer

    def events_of(self, pod):
        path = f"/api/v1/namespaces/default/events?fieldSelector=involvedObject.name={pod}"
        return self.call("GET", path)["items"]

    def clear(self):
        """Deletes what tests make."""
        kinds = ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "PodDisruptionBudget", "Pod", "Node")
        for kind in (*kinds, "PersistentVolumeClaim", "PersistentVolume", "StorageClass"):
            for each in self.all(kind):
                self.delete(kind, each["metadata"]["name"], each["metadata"].get("namespace"))
        self.call("DELETE", "/api/v1/namespaces/default/events")
        self.call("DELETE", path_of("Lease", "kube-node-lease/"))


def _path(kind, namespace, name):
    return path_of(kind, f"{namespace or 'default'}/{name}" if KINDS[kind].namespaced else name)
