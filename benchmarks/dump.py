"""Print a cluster as `kubectl get ... -A -o json|yaml` would: python -m benchmarks.dump NODES PODS json|yaml

Every tenth node is in a tainted GPU pool. Each node runs a DaemonSet's pod, and the other pods belong to
Deployments of thirty. The last pod, team-0/hungry, is pending: it asks for more CPU than any node has free.
"""

import json
import sys
import uuid
from collections.abc import Iterator
from typing import Any

import yaml

Document = dict[str, Any]

TIME = "2026-01-01T00:00:00Z"
ZONE = "topology.kubernetes.io/zone"
REPLICAS = 30
NAMESPACES = 50


def uid_of(kind: str, name: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, f"{kind}/{name}"))


def recorded(kind: str, name: str, metadata: Document, **fields: Any) -> Document:
    stamp = {"creationTimestamp": TIME, "name": name, "resourceVersion": "1000", "uid": uid_of(kind, name)}
    api = "v1" if kind in ("Node", "Pod") else "apps/v1"
    return {"apiVersion": api, "kind": kind, "metadata": metadata | stamp, **fields}


def owned_by(kind: str, name: str) -> Document:
    owner = {"apiVersion": "apps/v1", "blockOwnerDeletion": True, "controller": True, "kind": kind}
    return {"ownerReferences": [owner | {"name": name, "uid": uid_of(kind, name)}]}


def node(number: int) -> Document:
    name, has_gpu = f"node-{number}", number % 10 == 9
    labels = {
        "kubernetes.io/arch": "amd64",
        "kubernetes.io/hostname": name,
        "kubernetes.io/os": "linux",
        "pool": "gpu" if has_gpu else "general",
        ZONE: f"east-{'abc'[number % 3]}",
    }
    room = {"cpu": "16", "ephemeral-storage": "100Gi", "memory": "64Gi", "pods": "110"}
    conditions = [
        {"lastHeartbeatTime": TIME, "lastTransitionTime": TIME, "status": str(kind == "Ready"), "type": kind}
        for kind in ("MemoryPressure", "DiskPressure", "PIDPressure", "Ready")
    ]
    images = [
        {"names": [f"example.test/app-{(number + each) % 200}:1"], "sizeBytes": 200_000_000}
        for each in range(20)
    ]
    taints = [{"effect": "NoSchedule", "key": "pool", "value": "gpu"}] if has_gpu else []
    status = {"allocatable": room, "capacity": room, "conditions": conditions, "images": images}
    return recorded("Node", name, {"labels": labels}, spec={"taints": taints}, status=status)


def pod_spec(app: str, cpu: str) -> Document:
    container = {
        "env": [{"name": f"SETTING_{each}", "value": "on"} for each in range(3)],
        "image": f"example.test/{app}:1",
        "imagePullPolicy": "IfNotPresent",
        "name": "main",
        "ports": [{"containerPort": 8080, "protocol": "TCP"}],
        "resources": {"limits": {"memory": "1Gi"}, "requests": {"cpu": cpu, "memory": "512Mi"}},
        "terminationMessagePath": "/dev/termination-log",
        "terminationMessagePolicy": "File",
    }
    return {"containers": [container], "dnsPolicy": "ClusterFirst", "restartPolicy": "Always"}


def pod(name: str, metadata: Document, spec: Document, on: str | None) -> Document:
    # The API server names this volume anew for each pod.
    token = f"kube-api-access-{uid_of('token', name)[:5]}"
    mount = {"mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "name": token, "readOnly": True}
    sources = [
        {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
        {"configMap": {"items": [{"key": "ca.crt", "path": "ca.crt"}], "name": "kube-root-ca.crt"}},
    ]
    tolerations = [
        {
            "effect": "NoExecute",
            "key": f"node.kubernetes.io/{key}",
            "operator": "Exists",
            "tolerationSeconds": 300,
        }
        for key in ("not-ready", "unreachable")
    ]
    [container] = spec["containers"]
    admitted = (
        {"tolerations": tolerations}
        | spec
        | {
            "containers": [container | {"volumeMounts": [mount]}],
            "preemptionPolicy": "PreemptLowerPriority",
            "priority": 0,
            "schedulerName": "default-scheduler",
            "serviceAccountName": "default",
            "terminationGracePeriodSeconds": 30,
            "volumes": [{"name": token, "projected": {"defaultMode": 420, "sources": sources}}],
        }
    )
    if on is None:
        return recorded("Pod", name, metadata, spec=admitted, status={"phase": "Pending"})
    return recorded("Pod", name, metadata, spec=admitted | {"nodeName": on}, status=running(name, container))


def running(name: str, container: Document) -> Document:
    conditions = [
        {"lastProbeTime": None, "lastTransitionTime": TIME, "status": "True", "type": kind}
        for kind in ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
    ]
    state = {
        "containerID": f"containerd://{uid_of('container', name)}",
        "image": container["image"],
        "name": "main",
        "ready": True,
        "resources": container["resources"],
        "restartCount": 0,
        "state": {"running": {"startedAt": TIME}},
    }
    return {"conditions": conditions, "containerStatuses": [state], "phase": "Running", "startTime": TIME}


def objects(nodes: int, pods: int) -> Iterator[Document]:
    yield from map(node, range(nodes))
    agent = pod_spec("agent", "50m") | {"tolerations": [{"operator": "Exists"}]}
    daemons = min(nodes, pods - 1)
    for number in range(daemons):
        metadata = {"labels": {"app": "agent"}, "namespace": "kube-system"} | owned_by("DaemonSet", "agent")
        yield pod(f"agent-{number}", metadata, agent, f"node-{number}")

    general = [f"node-{number}" for number in range(nodes) if number % 10 != 9]
    for first in range(0, pods - daemons - 1, REPLICAS):
        number, replicas = first // REPLICAS, min(REPLICAS, pods - daemons - 1 - first)
        app, where = f"app-{number}", {"namespace": f"team-{number % NAMESPACES}"}
        labels, spec = {"app": app, "pod-template-hash": "abc"}, pod_spec(app, f"{100 + number % 7 * 50}m")
        template = {"metadata": {"labels": {"app": app}}, "spec": spec}
        wishes = {"replicas": replicas, "selector": {"matchLabels": {"app": app}}, "template": template}
        yield recorded("Deployment", app, where, spec=wishes)
        yield recorded("ReplicaSet", f"{app}-abc", where | owned_by("Deployment", app), spec=wishes)
        metadata = where | {"labels": labels} | owned_by("ReplicaSet", f"{app}-abc")
        for each in range(first, first + replicas):
            yield pod(f"{app}-abc-{each}", metadata, spec, general[each % len(general)])
    yield pod("hungry", {"namespace": "team-0"}, pod_spec("hungry", "16"), None)


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def ignore_aliases(self, data: object) -> bool:
        return True


def main(nodes: int, pods: int, form: str) -> None:
    """One object at a time, since the whole list would take gigabytes."""
    write = sys.stdout.write
    if form == "yaml":
        write("apiVersion: v1\nitems:\n")
        for each in objects(nodes, pods):
            write(yaml.dump([each], Dumper=_Dumper))
        write("kind: List\n")
        return
    write('{\n    "apiVersion": "v1",\n    "items": [')
    for index, each in enumerate(objects(nodes, pods)):
        text = "\n" + json.dumps(each, indent=4, sort_keys=True)
        write("," * bool(index) + text.replace("\n", "\n        "))
    write('\n    ],\n    "kind": "List"\n}\n')


if __name__ == "__main__":
    match sys.argv[1:]:
        case [nodes, pods, "json" | "yaml" as form] if nodes.isdecimal() and pods.isdecimal() and int(nodes):
            main(int(nodes), int(pods), form)
        case _:
            sys.exit(__doc__)
