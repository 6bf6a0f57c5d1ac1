"""Seeded workloads, as watch events."""

import json
import random
from datetime import timedelta

from tests.support.objects import (
    HOST,
    PREFERRED,
    REQUIRED,
    ZONE,
    apart,
    lease,
    node,
    pod,
    spread,
    taint,
    term,
)
from tests.support.story import START

BURSTS = ("basic", "spread", "affinity", "unique")
ZONES = ("north", "south", "west")
APPS = 100


def event(second, obj, change="ADDED"):
    obj["metadata"].setdefault("uid", f"{obj['kind']}-{obj['metadata']['name']}".lower())
    if obj["kind"] == "Pod":
        obj["metadata"].setdefault("namespace", "default")
    return {"type": change, "time": (START + timedelta(seconds=second)).isoformat(), "object": obj}


def write(path, events):
    with path.open("w") as file:
        file.writelines(json.dumps(each) + "\n" for each in events)
    return path


def nodes(count, dice, *, pools=False):
    for number in range(count):
        cores = dice.choice([16, 32, 64])
        made = node(
            f"node-{number}",
            cpu=str(cores),
            memory=f"{4 * cores}Gi",
            zone=ZONES[number % 3],
            labels={"rack": f"r{number % 50}"},
            taints=[taint("pool", value=f"p{number % 8}")] if pools and number % 5 == 0 else [],
        )
        made["status"]["capacity"] = made["status"]["allocatable"]
        yield event(0, made)


def pods(name, count, dice):
    """`basic` pods are identical, `spread` and `affinity` ones come in 100 apps, `unique` ones differ."""
    for number in range(count):
        app = 0 if name == "basic" else dice.randrange(APPS)
        own, spec = f"app-{app}", {"cpu": f"{100 + 10 * app}m", "memory": f"{256 + 16 * app}Mi"}
        if name == "spread":
            spec["topologySpreadConstraints"] = [
                spread(ZONE, app=own),
                spread(HOST, 1, "ScheduleAnyway", app=own),
            ]
        elif name == "affinity":
            beside = {"weight": 50, "podAffinityTerm": term(ZONE, app=f"app-{(app + 1) % APPS}")}
            spec["affinity"] = apart(app=own) | {"podAffinity": {PREFERRED: [beside]}}
        elif name == "unique":
            spec = _one_of_a_kind(dice)
        yield event(1, pod(f"pod-{number}", labels={"app": own}, **spec))


def _one_of_a_kind(dice):
    def where(key, operator, values):
        return {"matchExpressions": [{"key": key, "operator": operator, "values": values}]}

    shunned = where("rack", "NotIn", [f"r{rack}" for rack in dice.sample(range(50), 3)])
    favourite = {"weight": dice.randint(1, 100), "preference": where(ZONE, "In", [dice.choice(ZONES)])}
    return {
        "cpu": f"{dice.randint(50, 1500)}m",
        "memory": f"{dice.randint(64, 4096)}Mi",
        "tolerations": [{"key": "pool", "value": f"p{dice.randrange(8)}"}],
        "affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [shunned]}, PREFERRED: [favourite]}},
    }


def burst(name, node_count, pod_count, seed=0):
    """Every pod fits, and all arrive at once."""
    dice = random.Random(seed)
    yield from nodes(node_count, dice, pools=name == "unique")
    yield from pods(name, pod_count, dice)


def heartbeats(node_count, seconds):
    """Each node renews its Lease every 10 s, a tenth of them in each second."""
    yield from nodes(node_count, random.Random(0))
    for second in range(seconds):
        renewed = {"spec": {"renewTime": (START + timedelta(seconds=second)).isoformat()}}
        for number in range(second % 10, node_count, 10):
            yield event(second, lease(f"node-{number}") | renewed, "MODIFIED")


def churn(node_count, live_pods, total_pods):
    """Pods come and go a hundred a second. Each hundred has a shape and a label never seen before."""
    yield from nodes(node_count, random.Random(0))
    for number in range(total_pods):
        second, own = 1 + number // 100, f"job-{number // 100}"
        rules = {"affinity": apart(job=own)} if second % 10 == 0 else {}
        yield event(second, pod(f"pod-{number}", cpu=f"{100 + second % 500}m", labels={"job": own}, **rules))
        if number >= live_pods:
            yield event(second, pod(f"pod-{number - live_pods}"), "DELETED")


def full_nodes(node_count, pods_each):
    dice = random.Random(0)
    for number in range(node_count):
        name = f"node-{number}"
        yield event(0, node(name, cpu=str(pods_each), memory="64Gi", zone=ZONES[number % 3]))
        for tenant in range(pods_each):
            yield event(
                0, pod(f"{name}-{tenant}", cpu="1", memory="1Gi", on=name, priority=dice.randrange(5))
            )


def preemptors(count):
    dice = random.Random(0)
    for number in range(count):
        yield event(
            1, pod(f"urgent-{number}", cpu=f"{dice.randint(1000, 4000)}m", memory="1Gi", priority=100)
        )
