"""Policies, and pods that the default evictor may evict."""

from berth.descheduler import Descheduler
from berth.descheduler.policy import PLUGINS
from berth.model.records import Evicted
from tests.support.objects import PREFERRED, REQUIRED, make, owned_by, pod
from tests.support.story import Story

READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
UNREADY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "False"}]}


def profile(strategies, **evictor):
    """`strategies` gives each strategy's arguments by its name."""
    plugins = {}
    for name in strategies:
        plugins.setdefault(PLUGINS[name].point, {"enabled": []})["enabled"].append(name)
    configs = [
        {"name": name, "args": args} for name, args in {"DefaultEvictor": evictor, **strategies}.items()
    ]
    return {"name": "main", "pluginConfig": configs, "plugins": plugins}


def policy(strategy, args=None, evictor=None, **fields):
    return {"profiles": [profile({strategy: args or {}}, **evictor or {})], **fields}


def replica(name, on, *, kind="ReplicaSet", metadata=None, **fields):
    """Its owner and its `app` label are its name without the last part."""
    app = name.rpartition("-")[0] or name
    fields = {"labels": {"app": app}, "status": READY} | fields
    return pod(name, on=on, metadata=owned_by(kind, app) | (metadata or {}), **fields)


def replicas(app, nodes, **fields):
    """One on each of the nodes, whose names are single letters."""
    return [replica(f"{app}-{number}", on, **fields) for number, on in enumerate(nodes)]


def budget(app, allowed=None, *, name=None, healthy=5, desired=3, **spec):
    status = {"disruptionsAllowed": allowed, "currentHealthy": healthy, "desiredHealthy": desired}
    fields = {"spec": {"selector": {"matchLabels": {"app": app}}, **spec}}
    fields |= {} if allowed is None else {"status": status}
    return make("PodDisruptionBudget", name or app, "policy/v1", **fields)


def _label_term(labels):
    return {"matchExpressions": [{"key": k, "operator": "In", "values": [v]} for k, v in labels.items()]}


def requires(**labels):
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [_label_term(labels)]}}}


def prefers(**labels):
    return {"nodeAffinity": {PREFERRED: [{"weight": 50, "preference": _label_term(labels)}]}}


def names_evicted(story):
    return [record.pod.removeprefix("default/") for record in story.records(Evicted)]


def evicted(written, *objects):
    """The names of the pods that the first cycle evicts, in order."""
    return names_evicted(Story([Descheduler], descheduler=written).at(0, *objects))
