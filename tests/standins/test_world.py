"""The stand-ins as the shells use them: behind a journal, started late, and without one."""

import os
import random
import subprocess
import sys
from collections import Counter
from datetime import timedelta
from pathlib import Path

import pytest

from berth.admission import Admission
from berth.inputs import read_instants
from berth.model.cluster import Cluster
from berth.model.codec import encode
from berth.model.config import Config
from berth.model.decoding import decode_events
from berth.model.errors import BadInputError
from berth.model.events import as_watch_event
from berth.model.fold import fold
from berth.model.records import Bound, Evicted, Tainted
from berth.model.workloads import MAX_REPLICAS
from berth.standins import StandIns
from berth.standins.pods import is_ready
from tests.standins.support import World, budget, dead, nodes, replica, workload
from tests.support.objects import deleted, node, pod
from tests.support.story import START, Story, events_of

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "tests/data/samples"
EXAMPLE = ROOT / "examples/zone-outage"
KINDS = ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job")


class Journal:
    """Admission and the stand-ins alone. What they say reaches it as JSON, when the test delivers it."""

    def __init__(self, *documents, follow=True):
        self.cluster = Cluster()
        self.world = StandIns(self.cluster, follow=follow)
        self.admission = Admission(self.cluster, self.world.observe)
        self.admission.advance(START)
        self.admission.start("test", Config())
        self.deliver(events_of(*documents))

    def deliver(self, events):
        for event in events:
            (decoded,) = decode_events(encode(as_watch_event(event)))
            self.admission.admit(decoded)

    def settle(self, *documents):
        self.deliver(events_of(*documents))
        while events := self.world.events():
            self.deliver(events)
        return Counter(each.pod.spec.containers[0].image for each in self.cluster.pods.values())

    def wait(self, seconds, *, drained=True):
        self.admission.tick(drained=drained)
        self.admission.advance(self.admission.now + timedelta(seconds=seconds))
        self.admission.tick(drained=drained)


def replayed(*paths):
    story = Story(world=StandIns)
    story.replay.run(read_instants(list(map(str, paths))))
    return story


def test_the_shop_gives_eighteen_bindings_and_leaves_db_3_pending():
    story = replayed(SAMPLES / "kubectl-get-nodes.yaml", SAMPLES / "shop.yaml")

    assert len(story.records(Bound)) == 18
    assert [key for key, each in story.cluster.pods.items() if each.pending] == ["shop/db-3"]


def test_the_shops_manifest_over_its_own_dump_changes_no_pod():
    story = replayed(SAMPLES / "kubectl-get-all.yaml")
    before = {each.uid for each in story.cluster.pods.values()}

    story.replay.run(read_instants([str(SAMPLES / "shop.yaml")]))

    assert {each.uid for each in story.cluster.pods.values()} == before
    assert sum(map(is_ready, story.cluster.pods.values())) == 18


def test_the_zone_outage_tells_its_story():
    story = replayed(EXAMPLE)

    def apps(pods):
        return Counter(each.shape.labels.get("app") for each in pods)

    pods = story.cluster.pods.values()
    assert {record.node for record in story.records(Tainted | Evicted)} == {"a1", "a2"}
    assert apps(each for each in pods if each.terminating) == {"web": 2, "db": 1, None: 1}
    assert apps(filter(is_ready, pods)) == {"web": 6, "db": 2}
    assert len(pods) == 12


def test_every_run_gives_the_same_bytes():
    def output(seed):
        command = [sys.executable, "-m", "berth", "replay", str(EXAMPLE), "-o", "jsonl"]
        return subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed})

    assert output("1") == output("2") != b""


def test_bare_pods_cause_no_events():
    story = World().at(0, *nodes(3), *(pod(f"pod-{number}") for number in range(100))).run_out()

    assert (len(story.records(Bound)), story.simulated()) == (100, [])


def test_nothing_is_said_twice_while_it_is_on_its_way():
    journal = Journal(workload("ReplicaSet", replicas=3))
    first, *rest = journal.world.events()

    journal.deliver([first, *events_of(workload("ReplicaSet", replicas=4))])
    journal.wait(600, drained=False)
    assert journal.world.events() == []

    journal.deliver(rest)
    assert [event.simulated for event in journal.world.events()] == [True]


def test_an_event_that_never_arrives_does_not_stop_them_for_good():
    journal = Journal(workload("ReplicaSet"))
    journal.world.events()

    journal.wait(60)

    assert journal.settle(workload("Job", "other", image="other:1"))["other:1"] == 1


def test_without_following_every_pod_is_made_at_once_and_an_edit_waits_for_nothing():
    def manifests(image):
        return [
            workload(kind, kind.lower(), image=image, replicas=3) for kind in KINDS if kind != "ReplicaSet"
        ]

    journal = Journal(*nodes(2), follow=False)

    assert journal.settle(*manifests("app:1")) == {"app:1": 3 + 3 + 2 + 1}
    assert journal.settle(*manifests("app:2")) == {"app:2": 3 + 3 + 2, "app:1": 1}
    assert journal.settle(*map(deleted, manifests("app:2"))) == {}
    assert journal.world.next_due() is None


@pytest.mark.parametrize(
    ("documents", "complaint"),
    [
        ([workload("Deployment", name, replicas=MAX_REPLICAS) for name in "ab"], "1,000,000 pods in all"),
        ([workload("Job", parallelism=MAX_REPLICAS), workload("DaemonSet"), node("n1")], "500,001 pods"),
        ([workload("StatefulSet", "a" * 253)], "past the limit of 253 characters"),
    ],
)
def test_what_is_past_a_limit_is_refused_at_once(documents, complaint):
    with pytest.raises(BadInputError, match=complaint):
        Journal(*documents).world.events()


def test_a_long_name_is_cut_where_kubernetes_generates_the_rest():
    journal = Journal(workload("Deployment", "a" * 253))

    assert journal.settle() == {"app:1": 1}
    assert [len(each.pod.metadata.name) for each in journal.cluster.pods.values()] == [63]


def started_late(story):
    return StandIns(story.cluster)


def caught_up(story):
    cluster = Cluster()
    world = StandIns(cluster)
    for record in story.journal:
        world.observe(record, fold(cluster, record))
    return world


@pytest.mark.parametrize("restarted", [started_late, caught_up])
def test_stand_ins_that_start_again_repeat_nothing_and_keep_the_timers(restarted):
    story = World().at(0, *nodes(2), workload("Deployment", "shop", replicas=3), replica("web-1"))
    story.at(50, budget("shop", minAvailable=1)).at(
        100, workload("Deployment", "shop", replicas=3, image="app:2")
    )

    world = restarted(story.evict(105, "web-1"))

    assert world.events() == []
    assert world.next_due() == START + timedelta(seconds=110)


@pytest.mark.parametrize("seed", range(12))
def test_after_any_history_each_workload_has_just_the_pods_that_it_asks_for(seed):
    dice, story, wanted = random.Random(seed), World().at(0, *nodes(3)), {}
    second = 0
    for _ in range(40):
        second += dice.choice([0, 1, 7, 40, 400])
        story.at(second)
        kind, name = dice.choice(KINDS), f"n{dice.randint(1, 3)}"
        replicas, image = dice.randint(0, 4), f"app:{dice.randint(1, 2)}"
        placed = [each.key for each in story.cluster.pods.values() if each.node and not each.terminating]
        action = dice.random()
        if action < 0.5:
            story.at(
                second, workload(kind, kind.lower(), replicas=replicas, parallelism=replicas, image=image)
            )
            wanted[kind] = (3 if kind == "DaemonSet" else replicas, image)
        elif action < 0.6:
            story.at(second, deleted(workload(kind, kind.lower())))
            wanted.pop(kind, None)
        elif action < 0.8:
            story.at(second, dice.choice([node(name), dead(name), deleted(node(name))]))
        elif placed:
            story.evict(second, dice.choice(placed))

    story.at(second + 1, *nodes(3)).at(second + 3600)

    assert len(story.cluster.pods) == sum(count for count, _ in wanted.values())
    for kind, (count, image) in wanted.items():
        assert len(story.ready(kind.lower())) == count
        assert kind in ("ReplicaSet", "Job") or story.images(kind.lower()) == [image] * count
    assert started_late(story).events() == []
