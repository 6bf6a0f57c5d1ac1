import numpy as np
import pytest
from msgspec.structs import replace

from berth.explain import Bench, blocker_of, explain_pod
from berth.explain.obstacles import Survey
from berth.explain.pod import explain_standing
from berth.model.codec import encode
from tests.explain.support import claiming
from tests.support.dice import Dice
from tests.support.objects import ZONE, apart, make, node, owned_by, pod, spread, taint
from tests.support.story import Story

GPU = "example.test/gpu"
BOUND = {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}


def explained(*objects, name="p"):
    return explain_pod(Story().at(0, *objects).cluster, f"default/{name}")


def fixes(explanation):
    return [fix.change for fix in explanation.fit.fixes]


def said(message):
    return {"conditions": [{"type": "PodScheduled", "status": "False", "message": message}]}


def test_other_pools_are_set_apart_from_the_nodes_that_nearly_fit():
    found = explained(
        *(
            node(f"gpu-{each}", cpu="64", labels={"os": "linux"}, taints=[taint("pool", value="gpu")])
            for each in range(9)
        ),
        node("windows", cpu="64"),
        *(node(name, labels={"os": "linux"}) for name in ("node-6", "node-7")),
        pod("big", cpu="3", on="node-6"),
        pod("small", cpu="2300m", on="node-7"),
        pod("p", cpu="2", nodeSelector={"os": "linux"}),
    )
    assert found.headline == "is pending: blocked by insufficient cpu on all 2 candidate nodes"
    assert [(miss.node, miss.lacks) for miss in found.fit.near_misses] == [
        ("node-7", ("needs 300m more cpu",)),
        ("node-6", ("needs 1 more cpu",)),
    ]
    assert [(group.count, group.reason) for group in found.fit.set_apart] == [
        (9, "the taint pool=gpu:NoSchedule"),
        (1, "its node selector os=linux"),
    ]
    assert (fixes(found)[0], found.fit.fixes[0].node) == ("lower its cpu request from 2 to 1700m", "node-7")


def test_a_fix_that_would_only_uncover_the_next_obstacle_is_not_offered():
    found = explained(
        node("n1"),
        pod("rival", cpu="3", labels={"app": "db"}, on="n1", priority=10),
        pod("p", cpu="2", affinity=apart(app="db")),
    )
    assert found.fit.near_misses[0].lacks == (
        "needs 1 more cpu",
        "anti-affinity with default/rival on this node",
    )
    assert fixes(found) == ["add a node like n1"]


def test_softening_anti_affinity_takes_the_siblings_too():
    replica = {
        "labels": {"app": "db"},
        "affinity": apart(app="db"),
        "metadata": owned_by("StatefulSet", "db"),
    }
    found = explained(node("n1"), pod("db-0", on="n1", **replica), pod("p", **replica))
    assert fixes(found)[0].endswith("preferred, not required, in every pod of StatefulSet db")


def test_nodes_with_none_of_a_resource_were_never_candidates():
    found = explained(
        node("plain"),
        node("gpu", room={GPU: "1"}),
        pod("user", requests={GPU: "1"}, on="gpu"),
        pod("p", requests={GPU: "1"}),
    )
    assert found.headline == f"is pending: blocked by insufficient {GPU} on the only candidate node"
    assert fixes(found) == ["take default/user off gpu", "add a node like gpu"]


def test_a_volume_narrows_the_candidates_to_its_zone():
    found = explained(
        node("a", zone="a", cpu="1"),
        *(node(f"b{each}", zone="b") for each in range(3)),
        make("PersistentVolume", "disk", labels={ZONE: "a"}),
        make("PersistentVolumeClaim", "data", metadata=BOUND, spec={"volumeName": "disk"}),
        pod("p", cpu="2", volumes=claiming("data")),
    )
    assert found.headline == "is pending: blocked by insufficient cpu on the only candidate node"
    assert found.fit.near_misses[0].lacks == ("needs 1 more cpu (too small even when empty)",)
    assert found.fit.set_apart[0].reason == "the location of its volume"


@pytest.mark.parametrize(
    ("objects", "lack", "fix"),
    [
        ([node("n1", unschedulable=True), pod("p")], "is cordoned", "uncordon n1"),
        (
            [node("n1", conditions={"DiskPressure": "True"}), pod("p")],
            "has the untolerated taint node.kubernetes.io/disk-pressure:NoSchedule",
            "bring n1 back to health (it is tainted disk-pressure)",
        ),
        (
            [node("n1", memory="1Gi"), pod("p", memory="1100Mi")],
            "needs 76Mi more memory (too small even when empty)",
            "lower its memory request from 1100Mi to 1Gi",
        ),
        (
            [
                node("n1", zone="a"),
                node("n2", zone="b", taints=[taint("pool")]),
                *(pod(f"w{each}", labels={"app": "w"}, on="n1") for each in range(2)),
                pod("p", labels={"app": "w"}, topologySpreadConstraints=[spread(app="w")]),
            ],
            "2 pods with app=w in zone a already, and maxSkew is 1",
            "raise maxSkew from 1 to 3 in its zone spread",
        ),
        (
            [
                node("n1"),
                *(
                    pod(name, on=on, containers=[{"ports": [{"hostPort": 80}]}])
                    for name, on in [("x", "n1"), ("p", None)]
                ),
            ],
            "host port 80 is taken by default/x",
            "give up its host ports",
        ),
    ],
)
def test_what_a_node_lacks_and_the_smallest_fix(objects, lack, fix):
    found = explained(*objects)
    assert (found.fit.near_misses[0].lacks, fixes(found)[0]) == ((lack,), fix)


def test_a_lowered_request_binds_when_it_is_really_made():
    cluster = [node("n1", memory="1000M"), pod("other", memory="333Mi", on="n1", priority=5)]
    lowered = fixes(explained(*cluster, pod("p", memory="1Gi")))[0].rpartition(" ")[2]
    assert Story().at(0, *cluster, pod("p", memory=lowered)).node_of("p") == "n1"
    one_more = f"{int(lowered.removesuffix('Mi')) + 1}Mi"
    assert Story().at(0, *cluster, pod("p", memory=one_more)).node_of("p") is None


def test_standings_are_told_apart():
    pulling = {
        "phase": "Pending",
        "containerStatuses": [{"name": "main", "state": {"waiting": {"reason": "ErrImagePull"}}}],
    }
    cluster = (
        Story()
        .at(
            0,
            node("n1"),
            pod("victim", cpu="4", on="n1"),
            pod("gated", schedulingGates=[{"name": "quota"}]),
            pod("foreign", schedulerName="volcano"),
            pod("pulling", on="n1", status=pulling),
            pod("urgent", cpu="1", priority=10),
        )
        .cluster
    )
    found = {key.removeprefix("default/"): explain_pod(cluster, key) for key in cluster.pods}
    assert {name: each.standing for name, each in found.items()} == {
        "victim": "terminating",
        "gated": "gated",
        "foreign": "other-scheduler",
        "pulling": "not-started",
        "urgent": "nominated",
    }
    assert "main: ErrImagePull" in found["pulling"].headline
    assert found["urgent"].headline.endswith("fits there after the termination of default/victim")
    assert fixes(found["gated"]) == ["remove its scheduling gates (quota)"]


@pytest.mark.parametrize(
    ("message", "verdict"),
    [
        (
            "0/2 nodes are available: 1 Insufficient cpu, 1 node(s) had untolerated taint(s). preemption:",
            "agrees",
        ),
        ("0/2 nodes are available: 1 Insufficient cpu, 1 node(s) had untolerated taint {pool: }.", "agrees"),
        ("0/5 nodes are available: 4 Insufficient cpu, 1 node(s) had untolerated taint(s).", "counts-differ"),
        ("0/2 nodes are available: 2 Insufficient memory.", "disagrees"),
        ("running PreBind plugin: timed out", "not-checked"),
    ],
)
def test_the_clusters_own_message_is_compared(message, verdict):
    found = explained(node("n1"), node("n2", taints=[taint("pool")]), pod("p", cpu="8", status=said(message)))
    assert (found.cluster_says.message, found.cluster_says.verdict) == (message, verdict)


def test_a_rule_whose_whole_kind_is_absent_is_not_checked():
    found = explained(node("n1"), pod("p", cpu="8", volumes=claiming("data")))
    assert found.headline == "is pending: blocked by insufficient cpu on the only node"
    [gap] = found.gaps
    assert gap.command == "kubectl get pvc,pv,storageclasses,csinodes -A -o yaml"
    assert "VolumeBinding" in gap.unchecked
    assert "PersistentVolume" not in found.absent_kinds

    found = explained(node("n1"), pod("p", volumes=claiming("data")))
    assert "by the rules that could be checked" in found.headline
    assert found.headline.endswith('the blocker is: persistentvolumeclaim "data" not found')


def test_a_dangling_reference_is_the_blocker_and_is_named():
    found = explained(node("n1"), make("PersistentVolumeClaim", "other"), pod("p", volumes=claiming("a;b")))
    assert found.headline == 'is pending: persistentvolumeclaim "a;b" not found'
    assert [(gap.command, gap.unchecked) for gap in found.gaps] == [
        ("kubectl get pvc 'a;b' -n default -o yaml", ())
    ]


def test_with_no_nodes_berth_does_not_guess():
    found = explained(pod("p", status=said("0/3 nodes are available: 3 Insufficient cpu.")))
    assert found.headline == "is pending: berth cannot tell why, since the input has no nodes"
    assert (found.cluster_says.verdict, found.gaps[0].command) == ("not-checked", "kubectl get nodes -o yaml")


def test_pods_are_grouped_by_what_blocks_their_candidates():
    tainted = [node(f"t{each}", taints=[taint("pool")]) for each in range(3)]
    story = Story().at(
        0, *tainted, node("n1"), pod("p", cpu="8"), pod("placed"), pod("q", volumes=claiming("x"))
    )
    assert [blocker_of(story.pod(name)) for name in ("p", "placed", "q")] == [
        "Insufficient cpu",
        "",
        "Persistentvolumeclaim not found",
    ]


@pytest.mark.parametrize("seed", range(12))
def test_on_random_clusters_obstacles_are_the_filters_and_asking_leaves_no_trace(seed):
    dice = Dice(seed)
    story = Story().at(0, *dice.opening())
    for second in range(1, 50):
        story.at(second, *dice.event())
    cluster, shared = story.cluster, Bench(story.cluster)
    assert cluster.pods
    for key, each in cluster.pods.items():
        assert encode(explain_pod(cluster, key, shared)) == encode(explain_pod(cluster, key))
        if each.pending:
            cycle = shared.cycle(each)
            assert np.array_equal(Survey(cycle).counts == 0, cycle.feasible)


def test_a_placed_pods_standing_is_its_explanation_without_the_scores():
    story = Story().at(0, node("n1"), pod("p", on="n1", volumes=claiming("data")))
    whole = explain_pod(story.cluster, "default/p")
    assert whole.ranking
    assert explain_standing(story.cluster, story.pod("p")) == replace(whole, ranking=None)
