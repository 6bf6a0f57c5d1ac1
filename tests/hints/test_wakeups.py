"""A change wakes the pods that it could help, and no others."""

import pytest

from berth.hints import Hints, waitlist
from berth.hints.doors import Door
from berth.model.records import Bound, Requeued, Started
from berth.plugins import Plugin, Rejection
from berth.scheduler import Scheduler
from tests.support.lagging import Lagging
from tests.support.objects import apart, deleted, make, near, node, pod, taint
from tests.support.story import Story

SSD, WEB = {"disk": "ssd"}, {"app": "web"}


def listening_on(name, port, **fields):
    return pod(name, containers=[{"name": "main", "ports": [{"hostPort": port}]}], **fields)


def claim(name, **spec):
    return make("PersistentVolumeClaim", name, spec={"storageClassName": "late"} | spec)


LATE = make(
    "StorageClass", "late", "storage.k8s.io/v1", provisioner="x", volumeBindingMode="WaitForFirstConsumer"
)
USES_CLAIM = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}
HOG, CRUMB = pod("hog", cpu="3", on="a"), pod("crumb", cpu="100m", on="a")

# The cluster with its parked pod, a change that cannot help, one that does, and who says so.
CASES = {
    "a pod leaves": (
        [node("a"), HOG, CRUMB, pod("p", cpu="2")],
        deleted(CRUMB),
        deleted(HOG),
        "NodeResourcesFit",
    ),
    "a pod finishes": (
        [node("a"), HOG, pod("p", cpu="2")],
        HOG | {"status": {"phase": "Running"}},
        HOG | {"status": {"phase": "Succeeded"}},
        "NodeResourcesFit",
    ),
    "a node grows": (
        [node("a"), pod("p", cpu="6")],
        node("a", cpu="5"),
        node("a", cpu="6"),
        "NodeResourcesFit",
    ),
    "a node joins": ([node("a"), pod("p", cpu="6")], node("b"), node("c", cpu="8"), "NodeResourcesFit"),
    "the pod shrinks": (
        [node("a"), pod("p", cpu="6")],
        pod("p", cpu="6", labels=WEB),
        pod("p", cpu="1"),
        "NodeResourcesFit",
    ),
    "room frees in its own pool": (
        [
            node("a", labels=SSD),
            node("b"),
            HOG,
            pod("far", cpu="3", on="b"),
            pod("p", cpu="2", nodeSelector=SSD),
        ],
        deleted(pod("far")),
        deleted(HOG),
        "NodeResourcesFit",
    ),
    "a taint goes": (
        [node("a", taints=[taint("x"), taint("y")]), pod("p")],
        node("a", taints=[taint("y")]),
        node("a"),
        "TaintToleration",
    ),
    "it gains a toleration": (
        [node("a", taints=[taint("x")]), pod("p")],
        pod("p", tolerations=[taint("y")]),
        pod("p", tolerations=[taint("x")]),
        "TaintToleration",
    ),
    "a cordon is lifted": (
        [node("a", unschedulable=True), pod("p")],
        node("a", unschedulable=True, labels=SSD),
        node("a"),
        "TaintToleration",
    ),
    "a label comes": (
        [node("a"), pod("p", nodeSelector=SSD)],
        node("a", labels={"disk": "hdd"}),
        node("a", labels=SSD),
        "NodeAffinity",
    ),
    "a port frees": (
        [node("a"), listening_on("x", 80, on="a"), listening_on("y", 81, on="a"), listening_on("p", 80)],
        deleted(pod("y")),
        deleted(pod("x")),
        "NodePorts",
    ),
    "company comes": (
        [node("a"), pod("p", affinity=near(app="web"))],
        pod("stranger", on="a"),
        pod("web", labels=WEB, on="a"),
        "InterPodAffinity",
    ),
    "a rival is relabelled": (
        [node("a"), pod("web", labels=WEB, on="a"), CRUMB, pod("p", affinity=apart(app="web"))],
        deleted(CRUMB),
        pod("web", on="a"),
        "InterPodAffinity",
    ),
    "its claim comes": (
        [node("a"), LATE, pod("p", **USES_CLAIM)],
        claim("other"),
        claim("data"),
        "VolumeRestrictions",
    ),
    "its class comes": ([node("a"), claim("data"), pod("p", **USES_CLAIM)], node("b"), LATE, "VolumeBinding"),
}


@pytest.mark.parametrize(("cluster", "useless", "helpful", "plugin"), CASES.values(), ids=CASES)
def test_only_the_helpful_change_wakes_the_pod(cluster, useless, helpful, plugin):
    story = Story().at(0, *cluster).at(20, useless)
    assert not story.records(Requeued | Bound)
    before = story.cluster.seq
    story.at(40, helpful)
    [requeued] = story.records(Requeued)
    assert requeued.plugin == plugin
    assert before < requeued.cause < requeued.seq
    assert story.node_of("p")


def test_room_that_frees_behind_a_passing_taint_is_not_missed():
    story = Story().at(0, node("a"), HOG, pod("p", cpu="2"))
    story.at(10, node("a", taints=[taint("repair")])).at(20, deleted(HOG))
    assert not story.records(Requeued)
    assert story.at(30, node("a")).node_of("p") == "a"


def test_a_useless_change_asks_about_no_pod(monkeypatch):
    large = [pod(f"large-{n}", cpu=str(10 + n)) for n in range(50)]
    picky = [pod(f"picky-{n}", nodeSelector={"rack": f"r{n}"}) for n in range(50)]
    lonely = [pod(f"lonely-{n}", affinity=near(app=f"app-{n}")) for n in range(50)]
    story, asked = Story().at(0, node("a"), CRUMB, *large, *picky), []
    story.at(1, node("a", labels={"rack": "none"}), *lonely)
    monkeypatch.setattr(waitlist, "could_help", lambda *question: asked.append(question))
    monkeypatch.setattr(Door, "shut_by", lambda *question: asked.append(question))
    story.at(10, deleted(CRUMB)).at(11, pod("stranger", labels=WEB, on="a"))
    assert not asked


def test_a_change_between_the_basis_and_the_verdict_wakes_the_pod():
    run = Lagging([Scheduler, Hints])
    run.admit(node("a"), HOG, pod("p", cpu="2"))
    run.read("scheduler")
    run.propose("scheduler")
    run.admit(deleted(HOG))
    deletion = run.cluster.seq
    run.settle()
    assert [each.cause for each in run.records(Requeued)] == [deletion]
    assert run.cluster.pods["default/p"].node == "a"


def test_a_new_epoch_requeues_without_asking():
    run = Lagging([Scheduler])
    run.admit(node("a"), pod("p", cpu="9"))
    run.settle()
    run.admission.judge(Started("hints", "new", "0"))
    [requeue] = Hints(run.cluster).propose().decisions
    assert (requeue.pod, requeue.cause) == ("default/p", run.cluster.seq)


def test_the_sweep_rescues_only_pods_that_fit(offer):
    shut = {"gate": True}

    class Outside(Plugin):
        def filter_node(self, pod, node, neighbours):
            return Rejection("were shut") if shut else None

    run = Lagging([Scheduler, Hints], sweep_seconds=300, scheduler=offer(Outside))
    run.admit(node("a"), pod("p"), pod("vast", cpu="9"))
    run.settle()
    shut.clear()
    run.wait(200)
    run.settle()
    assert not run.records(Requeued)
    run.wait(100)
    run.settle()
    assert [(each.pod, each.plugin) for each in run.records(Requeued)] == [("default/p", "Sweep")]


def test_a_label_wakes_only_pods_whose_affinity_it_could_regroup():
    guard = pod("guard", on="a", affinity=apart("rack", app="web"))
    story = Story().at(0, node("a", labels={"rack": "1"}), guard, pod("web", labels=WEB))
    story.at(1, pod("lonely", affinity=near(app="absent"))).at(10, node("a"))
    assert [each.pod for each in story.records(Requeued)] == ["default/web"]
