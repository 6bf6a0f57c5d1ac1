"""Manifests for the stand-ins' stories, and a story in which the test can evict."""

from berth.hints import Hints
from berth.lifecycle import Lifecycle
from berth.model.policy import PodDisruptionBudget
from berth.model.records import Applied, Deleted, Evicted
from berth.model.service import Service
from berth.scheduler import Scheduler
from berth.standins import StandIns
from berth.standins.pods import is_active, is_ready
from tests.support.objects import make, node, owned_by, pod, taint
from tests.support.story import Story, seconds_of

READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
OUT_OF_SERVICE = taint("node.kubernetes.io/out-of-service", "NoExecute")


class Evictor(Service):
    """Takes the descheduler's place, and evicts what it is told to."""

    name = "descheduler"

    def __init__(self, cluster):
        super().__init__(cluster)
        self.wanted = []

    def observe(self, record, changes):
        pass

    def decide(self):
        wanted, self.wanted = self.wanted, []
        return [Evicted(each.key, each.uid, each.node, "Test") for each in wanted]


class World(Story):
    def __init__(self, **config):
        super().__init__((Lifecycle, Hints, Scheduler, Evictor), StandIns, **config)

    def evict(self, second, *names):
        self.at(second)
        self.replay.services[-1].wanted += map(self.pod, names)
        return self.at(second)

    def pods(self, app="web"):
        return [each for each in self.cluster.pods.values() if each.shape.labels.get("app") == app]

    def active(self, app="web"):
        return list(filter(is_active, self.pods(app)))

    def ready(self, app="web"):
        return list(filter(is_ready, self.pods(app)))

    def images(self, app="web"):
        return sorted(each.pod.spec.containers[0].image for each in self.active(app))

    def homes(self, app="web"):
        return sorted(each.node for each in self.active(app))

    def allowed(self, name="web"):
        return self.cluster.all(PodDisruptionBudget)[f"default/{name}"].status.disruptions_allowed

    def simulated(self):
        return [record for record in self.records(Applied | Deleted) if record.simulated]

    def created(self):
        """The name of each pod that the stand-ins made, and when."""
        firsts = {}
        for record in self.simulated():
            if isinstance(record, Applied) and record.object.kind == "Pod":
                metadata = record.object.metadata
                if metadata.creation_timestamp:
                    firsts.setdefault(metadata.uid, (metadata.name, seconds_of(record)))
        return list(firsts.values())

    def removed(self):
        gone = (record for record in self.simulated() if isinstance(record, Deleted) and record.kind == "Pod")
        return [(record.key.partition("/")[2], seconds_of(record)) for record in gone]


def nodes(count, **fields):
    return [node(f"n{number}", **fields) for number in range(1, count + 1)]


def dead(name, **fields):
    return node(name, conditions={"Ready": "Unknown"}, **fields)


def workload(kind, name="web", *, image="app:1", template=None, metadata=None, **spec):
    """`template` holds the keywords of `pod`."""
    replica = pod(name, labels={"app": name}, **(template or {}))
    del replica["metadata"]["name"]
    replica["spec"]["containers"][0]["image"] = image
    spec["template"] = {"metadata": replica["metadata"], "spec": replica["spec"]}
    if kind not in ("Job", "ReplicationController"):
        spec["selector"] = {"matchLabels": {"app": name}}
    api = {"Job": "batch/v1", "ReplicationController": "v1"}.get(kind, "apps/v1")
    return make(kind, name, api, metadata=metadata, spec=spec)


def rolling(**limits):
    return {"rollingUpdate": limits}


def recorded(name, version="1"):
    return {"uid": f"uid-{name}", "resourceVersion": version}


def replica(name, kind="ReplicaSet", owner="web", *, on="n1", labels=None, metadata=None, **fields):
    """A pod as a recording has it: placed, ready, and owned by a controller."""
    metadata = recorded(name) | owned_by(kind, owner) | (metadata or {})
    fields.setdefault("status", READY)
    return pod(name, on=on, labels={"app": "web"} | (labels or {}), metadata=metadata, **fields)


def budget(name="web", status=None, **spec):
    spec["selector"] = {"matchLabels": {"app": name}}
    given = {} if status is None else {"status": {"disruptionsAllowed": status}}
    return make("PodDisruptionBudget", name, "policy/v1", spec=spec, **given)
