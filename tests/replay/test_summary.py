from datetime import timedelta

import pytest

from berth.model.config import Config
from berth.replay.shell import Replay
from berth.replay.summary import summary
from berth.replay.tally import Tally, Waits
from berth.roster import SERVICES
from berth.wording import duration
from tests.support.objects import deleted, make, node, owned_by, pod, taint
from tests.support.story import START, events_of

ACCOUNT = """\
Replayed 1m30s from 2026-01-01T00:00:00Z.
At the end: 2 nodes, 3 pods placed (1 on nodes that the input lacks).

Bound: 2
  Waiting times: 50% within 0s, 90% within 1m30s, 99% within 1m30s, longest 1m30s
Pending: 5
  4  0/1 nodes are available: 1 Insufficient cpu.
     default/big0, default/big1, default/big2 and 1 more
  1  Gated: waiting for scheduling gates: [quota]
     default/gated
Left to other schedulers: 1
  1  volcano
Deleted while pending: 1
Evicted: 0
Skipped: 1
  1  ConfigMap

Zone          Nodes   Pods          cpu        memory   nvidia.com/gpu
a                 1      1   1.5/4  38%   4/16Gi  25%                -
b                 1      1     0/4   0%   0/16Gi   0%         1/2  50%
all 2 zones       2      2   1.5/8  19%   4/32Gi  12%         1/2  50%"""


def summed_up(*instants):
    tally = Tally()
    replay = Replay(Config(), SERVICES, sinks=[tally.observe])
    replay.run((START + timedelta(seconds=second), events_of(*documents)) for second, *documents in instants)
    return "\n".join(summary(replay.cluster, tally, START))


def test_a_summary_accounts_for_every_pod():
    gpus = node("n2", zone="b", room={"nvidia.com/gpu": "2"})
    text = summed_up(
        (
            0,
            node("n1", zone="a"),
            pod("a", cpu="1500m", memory="4Gi"),
            pod("gpu", requests={"nvidia.com/gpu": "1"}),
        ),
        (1, *(pod(f"big{number}", cpu="9") for number in range(5)), make("ConfigMap", "c")),
        (2, pod("gated", schedulingGates=[{"name": "quota"}]), pod("theirs", schedulerName="volcano")),
        (3, pod("stray", on="lost"), deleted(pod("big4"))),
        (90, gpus),
    )
    assert text == ACCOUNT


def test_pods_that_wait_for_the_same_reasons_share_the_latest_message():
    cordoned = [node(f"c{number}", unschedulable=True) for number in range(3)]
    text = summed_up(
        (0, node("n1"), node("n2"), cordoned[0], pod("a", cpu="9")), (1, *cordoned, pod("b", cpu="9"))
    )
    assert "  2  0/5 nodes are available: 2 Insufficient cpu, 3 node(s) were unschedulable.\n" in text


def test_evictions_are_counted_by_reason():
    text = summed_up((0, node("n1"), pod("a")), (5, node("n1", taints=[taint("broken", "NoExecute")])))
    assert "Evicted: 1, the first after 5s\n  1  DeletionByTaintManager" in text
    assert "1 pod placed (1 terminating)" in text


def test_pods_stuck_on_a_dead_node_are_told_apart_by_their_fate():
    owned = [
        pod(kind.lower(), on="n1", metadata=owned_by(kind, "x")) for kind in ("ReplicaSet", "StatefulSet")
    ]
    text = summed_up(
        (0, node("n1"), node("n2"), pod("bare", on="n1"), *owned),
        (9, node("n1", conditions={"Ready": "False"})),
    )
    assert "Nodes down at the end: 1 (n1)\nStuck terminating on those nodes: 3\n" in text
    assert "Lost: no controller replaces them.\n     default/bare\n" in text
    assert "Replaced by their controllers.\n     default/replicaset\n" in text
    assert "tainted out of service.\n     default/statefulset\n" in text


def test_a_summary_stays_short_however_varied_the_cluster():
    nodes = [node(f"n{number}", zone=f"z{number}") for number in range(50)]
    text = summed_up(
        (0, *nodes, *(pod(f"p{number}", requests={f"acme.test/r{number}": "1"}) for number in range(50)))
    )
    assert "40  in 40 smaller groups" in text
    assert "all 50 zones" in text
    assert len(text.splitlines()) < 60


def test_percentiles_are_by_nearest_rank():
    waits = Waits()
    for seconds in [*range(1, 100), 12345]:
        waits.add(seconds)
    assert [waits.percentile(share) for share in (50, 99, 100)] == [50, 99, 12300]
    assert waits.longest == 12345


@pytest.mark.parametrize(
    ("seconds", "written"),
    [(0, "0s"), (0.25, "0.25s"), (59.99, "1m"), (310, "5m10s"), (3601, "1h"), (149 * 86400 + 7300, "149d2h")],
)
def test_durations(seconds, written):
    assert duration(seconds) == written
