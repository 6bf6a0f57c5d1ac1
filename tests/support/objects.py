"""Builders for Kubernetes objects, as plain dicts in the form that users write."""

ZONE = "topology.kubernetes.io/zone"
HOST = "kubernetes.io/hostname"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def make(kind, name, api="v1", *, namespace=None, labels=None, metadata=None, **fields):
    named = {"name": name, "namespace": namespace, "labels": labels, **(metadata or {})}
    present = {field: value for field, value in named.items() if value is not None}
    return {"apiVersion": api, "kind": kind, "metadata": present, **fields}


def node(name, *, cpu="4", memory="16Gi", zone=None, labels=None, room=None, conditions=None, **spec):
    reported = {"Ready": "True"} | (conditions or {})
    status = {
        "allocatable": {"cpu": cpu, "memory": memory, "pods": "110"} | (room or {}),
        "conditions": [{"type": kind, "status": status} for kind, status in reported.items()],
    }
    labels = {HOST: name} | ({ZONE: zone} if zone else {}) | (labels or {})
    return make("Node", name, labels=labels, spec=spec, status=status)


def pod(name, *, cpu=None, memory=None, requests=None, labels=None, on=None, **fields):
    """Other keywords are `namespace`, `metadata`, `status` and fields of the spec."""
    requests = {"cpu": cpu, "memory": memory} | (requests or {})
    resources = {"requests": {resource: amount for resource, amount in requests.items() if amount}}
    outer = {field: fields.pop(field) for field in ("namespace", "metadata", "status") if field in fields}
    spec = {"containers": [{"name": "main", "image": "app:1", "resources": resources}]} | fields
    return make("Pod", name, labels=labels, spec=spec | ({"nodeName": on} if on else {}), **outer)


def taint(key, effect="NoSchedule", value=""):
    return {"key": key, "effect": effect, "value": value}


def term(key=HOST, **labels):
    return {"topologyKey": key, "labelSelector": {"matchLabels": labels}}


def near(key=HOST, **labels):
    return {"podAffinity": {REQUIRED: [term(key, **labels)]}}


def apart(key=HOST, **labels):
    return {"podAntiAffinity": {REQUIRED: [term(key, **labels)]}}


def spread(key=ZONE, skew=1, when="DoNotSchedule", **labels):
    return term(key, **labels) | {"maxSkew": skew, "whenUnsatisfiable": when}


def owned_by(kind, name, api="apps/v1"):
    owner = {"apiVersion": api, "kind": kind, "name": name, "uid": f"uid-{name}", "controller": True}
    return {"ownerReferences": [owner]}


def lease(name):
    return make("Lease", name, "coordination.k8s.io/v1", namespace="kube-node-lease")


def deleted(obj):
    return {"type": "DELETED", "object": obj}
