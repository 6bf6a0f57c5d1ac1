"""The input of a chaos run, and the audit of what became of it."""

import json
import subprocess
import threading
import time
from collections import Counter, defaultdict
from itertools import count

from tests.descheduler.builders import policy, replica
from tests.support.objects import HOST, deleted, lease, make, node, pod, taint

NODES = 200
DESCHEDULING = "RemovePodsViolatingNodeTaints"
POLICY = {"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy", **policy(DESCHEDULING)}
SECONDS_BETWEEN_EVICTIONS = 5
PROPOSAL_SKIPS = {"stale proposal", "repeated proposal", "stale start"}


class Load(threading.Thread):
    """A steady stream through one kcat, which keeps it in order through broker failures."""

    def __init__(self, live, least_pods, pods_per_second):
        super().__init__(daemon=True)
        self.fitting, self.too_big, self.brief = set(), set(), set()
        self.evictors = {}
        self.sent = Counter()
        self.bad_offsets = []
        self.enough = threading.Event()
        self._live, self._victims = live, []
        self._least_pods, self._pods_per_second = least_pods, pods_per_second
        patient = ("-X", "enable.idempotence=true", "-X", "message.timeout.ms=0", "-E")
        command = ["kcat", "-b", live.brokers, "-P", "-t", live.topic("events"), *patient]
        with (live.folder / "load.log").open("wb") as log:
            self.kcat = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=log)

    def run(self):
        for number in range(NODES):
            self._send_worker(number)
        self._send("object", node("condemned", taints=[taint("condemned", "NoExecute")], room={"pods": "0"}))
        self._send("object", node("fenced", taints=[taint("fenced")], room={"pods": "0"}))
        for second in count():
            if second % SECONDS_BETWEEN_EVICTIONS == 0:
                self._send_pods_to_evict(second)
            self._send_a_second(second)
            if self.enough.is_set() and len(self.fitting) >= self._least_pods:
                break
        # Nothing is evicted while a source is silent or soon after an outage, so the stream goes on.
        while not all_on(self._live, "evictions", self.evictors):
            self._send_a_second(second := second + 1)
        self._send("object", node(f"late{second}"))
        for victim in self._victims:
            self._send("deletion", deleted(victim))
        self.kcat.stdin.close()

    def _send_pods_to_evict(self, second):
        """One for each service that evicts."""
        arena, anywhere = f"arena{second}", [{"operator": "Exists"}]
        victim = pod(f"victim{second}", cpu="1", on=arena, tolerations=anywhere)
        self._victims.append(victim)
        self._send("object", node(arena, cpu="1", taints=[taint("arena")]))
        for service, each in (
            ("scheduler", victim),
            ("lifecycle", pod(f"intolerant{second}", on="condemned")),
            ("descheduler", replica(f"stale-{second}", "fenced")),
        ):
            self.evictors[f"default/{each['metadata']['name']}"] = service
            self._send("object", each)
        urgent = {"cpu": "1", "priority": 10, "nodeSelector": {HOST: arena}, "tolerations": anywhere}
        self._send_pod(self.fitting, f"urgent{second}", **urgent)

    def _send_a_second(self, second):
        """Work for every service: pods, one that waits for its node, one that never fits, and a taint."""
        pressure = {"MemoryPressure": str(second % 2 == 0)}
        self._send("object", node("moody", cpu="0", conditions=pressure))
        self._send("object", node(f"late{second - 1}"))
        self._send_pod(self.fitting, f"waits{second}", nodeSelector={HOST: f"late{second}"})
        self._send_pod(self.too_big, f"huge{second}", cpu="100")
        self._send("alive", {"type": "ALIVE", "source": "load", "withinSeconds": 3})
        self._send("ConfigMap", make("ConfigMap", "unread"))
        self.bad_offsets.append(self.sent.total())
        self._send("rejected", {"kind": "Pod"})
        for number in range(second % 2, NODES, 2):
            self._send("heartbeat", lease(f"n{number}"))
        # These two race the scheduler, so that some of its proposals are refused.
        brief = self._send_pod(self.brief, f"brief{second}")
        for number in range(self._pods_per_second):
            sent = self._send_pod(self.fitting, f"p{second}-{number}")
            self.kcat.stdin.flush()
            time.sleep(1 / self._pods_per_second)
            if number == second % 3:
                self._send("deletion", deleted(brief))
                self._send_worker(second % NODES, labels={"changed": str(second)})
        self._send("duplicate", sent)

    def _send_worker(self, number, **fields):
        self._send("object", node(f"n{number}", cpu="64", room={"pods": "10000"}, **fields))

    def _send_pod(self, names, name, cpu="10m", **spec):
        names.add(f"default/{name}")
        return self._send(
            "object", pod(name, cpu=cpu, metadata={"uid": name, "resourceVersion": "1"}, **spec)
        )

    def _send(self, fate, document):
        self.sent[fate] += 1
        self.kcat.stdin.write(json.dumps(document).encode() + b"\n")
        return document


def all_on(live, topic, pods):
    return {key for key, _ in live.messages(topic)}.issuperset(pods)


def audit(live, load):
    """What an independent reader finds on the topics."""
    journal = live.read("journal")
    by_type = defaultdict(list)
    for record in journal:
        by_type[record["type"]].append(record)
    assert [record["seq"] for record in journal] == list(range(1, len(journal) + 1))

    bindings = live.read("bindings")
    bound = Counter(each["pod"] for each in bindings)
    assert bound == Counter(load.fitting | (load.brief & bound.keys()))
    assert bindings == by_type["Bound"]
    assert {each["pod"] for each in live.read("requeues", "Unschedulable")} >= load.too_big
    assert {each["node"] for each in live.read("taints")} == {"moody"}
    evictions = live.read("evictions", "Evicted")
    assert sorted((each["pod"], each["service"]) for each in evictions) == sorted(load.evictors.items())
    assert evictions == by_type["Evicted"]

    skipped = sum((Counter(each.get("skipped", {})) for each in by_type["Checkpoint"]), Counter())
    of_events = Counter({what: times for what, times in skipped.items() if what not in PROPOSAL_SKIPS})
    assert len(live.messages("events")) == load.sent.total()
    kinds = {"object": "Applied", "deletion": "Deleted", "alive": "Announced"}
    assert of_events + Counter({fate: len(by_type[kind]) for fate, kind in kinds.items()}) == load.sent
    assert [each["offset"] for each in live.read("rejected")] == load.bad_offsets

    for process in live.processes:
        assert "Traceback" not in process.output, process.output[-3000:]
    return {
        "pods bound once each": len(load.fitting),
        "pods evicted once each": len(evictions),
        "inputs accounted for": load.sent.total(),
        "journal records": len(journal),
        "epochs": len(by_type["Started"]),
        "refused proposals": len(by_type["Refused"]),
        "stale proposals dropped": sum(skipped[what] for what in PROPOSAL_SKIPS),
        "snapshots": sum(len(process.logged("snapshot taken")) for process in live.processes),
        "berth verify": live.berth("verify").stdout.strip(),
    }
