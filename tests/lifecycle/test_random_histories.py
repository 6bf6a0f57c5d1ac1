"""Seeded histories with late verdicts, restarts, outages, syncs and undone decisions."""

import random
from collections import defaultdict

import pytest

from berth.lifecycle import Lifecycle
from berth.model.cluster import Cluster
from berth.model.fold import fold
from berth.model.records import Evicted, Started, Tainted
from tests.lifecycle.harness import PREFIX, Live, names, tolerating, zoned
from tests.support.objects import deleted, pod, taint

NODES = names("a", 5) + names("b", 2)
SEEDS = range(25)


def random_node(chance):
    conditions = {
        "Ready": chance.choice(["True", "True", "False", "Unknown"]),
        "DiskPressure": chance.choice(["True", "False"]),
    }
    taints = chance.choice([[], [], [taint("x", "NoExecute")], [taint(PREFIX + "not-ready", "NoExecute")]])
    return zoned(chance.choice(NODES), conditions=conditions, taints=taints)


def random_pod(chance):
    tolerations = [tolerating(chance.choice(["", "x"]), chance.choice([None, 0, 20]))]
    return pod(f"p{chance.randrange(30)}", on=chance.choice(NODES), tolerations=tolerations)


def disturb(live, chance):
    match chance.choice(["node"] * 4 + ["pod"] * 4 + ["gone", "leases", "undo", "restart", "outage", "sync"]):
        case "node":
            live.send(random_node(chance))
        case "pod":
            live.send(random_pod(chance))
        case "gone":
            live.send(deleted(random_node(chance)), deleted(random_pod(chance)))
        case "leases":
            live.alive = chance.sample(NODES, chance.randrange(len(NODES)))
        case "undo":
            live.send(*({"type": "UNDO", "seq": each.seq} for each in live.records(Tainted | Evicted)[-2:]))
        case "restart":
            live.restart()
        case "outage":
            live.run_to(live.second + 5, drained=False)
        case "sync":
            gone, back = deleted(random_node(chance)), random_node(chance)
            live.send({"type": "SYNC_STARTED"}, gone, random_pod(chance), back).run_to(live.second + 2)
            live.send({"type": "SYNC_ENDED"})


def history(seed, **settings):
    chance = random.Random(seed)
    live = Live(*map(zoned, NODES), delay=chance.randrange(4), **settings)
    live.alive = NODES
    for _ in range(100):
        disturb(live, chance)
        live.run_to(live.second + chance.randrange(6))
    return live.run_to(live.second + 500)


def due_taints(cluster, node):
    """Plainly, the NoSchedule taints that a node should end with."""
    silence = cluster.silence_of(node.name)
    if silence is not None and silence.total_seconds() >= 50:
        return {"unreachable"}
    reported = {each.type: each.status for each in node.node.status.conditions}
    keys = {"True": set(), "False": {"not-ready"}, "Unknown": {"unreachable"}}[reported["Ready"]]
    return keys | ({"disk-pressure"} if reported.get("DiskPressure") == "True" else set())


def held(node, effect):
    return {each.taint.key.removeprefix(PREFIX) for each in node.held_taints if each.taint.effect == effect}


@pytest.mark.parametrize("seed", SEEDS)
def test_taints_and_pods_come_to_rest_where_they_should(seed):
    live = history(seed, lifecycle={"unhealthyZoneThreshold": 2})
    cluster = live.cluster
    unready = {name: due_taints(cluster, node) - {"disk-pressure"} for name, node in cluster.nodes.items()}
    for name, node in cluster.nodes.items():
        assert held(node, "NoSchedule") == due_taints(cluster, node)
        assert held(node, "NoExecute") - {"x"} == (set() if all(unready.values()) else unready[name])
    for survivor in (each for each in cluster.pods.values() if not each.terminating):
        assert (
            survivor.node not in cluster.orphaned_at
            or survivor.placed_at > cluster.orphaned_at[survivor.node]
        )
        for each in cluster.nodes[survivor.node].taints if survivor.node in cluster.nodes else ():
            first = survivor.shape.spec.tolerations[0]
            assert each.effect != "NoExecute" or (first.tolerates(each) and first.toleration_seconds is None)
    assert (live.in_flight, live.service.next_routine()) == ([], None)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_journal_alone_gives_the_same_proposals(seed):
    """The rerun is asked only when it proposed, and never for a deadline."""
    live = history(seed, advisory=[[], ["Tainted"], ["Tainted", "Untainted", "Evicted"]][seed % 3])
    by_basis = defaultdict(list)
    for proposal in live.proposals:
        by_basis[proposal.basis].append(proposal)
    assert by_basis

    cluster, service = Cluster(), None
    for record in live.journal:
        changes = fold(cluster, record)
        if isinstance(record, Started) and record.service == "lifecycle":
            service = Lifecycle(cluster)
        elif service:
            service.observe(record, changes)
        for proposal in by_basis[record.seq]:
            assert service.propose() == proposal
