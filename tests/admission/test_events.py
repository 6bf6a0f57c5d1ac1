"""Who owns a field, what a duplicate is, and syncs."""

from berth.model.codec import encode
from berth.model.records import Applied, Bound, Unschedulable
from tests.support.objects import deleted, make, node, pod
from tests.support.story import Story


def versioned(version, uid="u1", **fields):
    return pod("p", metadata={"uid": uid, "resourceVersion": version}, **fields)


def sent_by(source, obj):
    return {"type": "ADDED", "source": source, "object": obj}


def sync(source, *objects, **start):
    events = [sent_by(source, each) for each in objects]
    return [
        {"type": "SYNC_STARTED", "source": source, **start},
        *events,
        {"type": "SYNC_ENDED", "source": source},
    ]


def test_an_event_with_no_node_does_not_unbind_and_one_with_another_wins():
    story = Story().at(0, node("a"), pod("p", cpu="1")).at(1, node("b"), pod("p", cpu="1", labels={"x": "y"}))
    assert story.node_of("p") == "a"
    story.at(2, pod("p", cpu="1", on="b"))
    assert list(story.cluster.occupancy) == ["b"]


def test_a_version_no_newer_is_a_duplicate_and_none_always_applies():
    story = Story().at(0, versioned("10", labels={"v": "10"}), versioned("9"), versioned("10"))
    assert story.pod("p").shape.labels == {"v": "10"}
    story.at(1, pod("p", labels={"v": "none"})).at(2, versioned("10"))
    assert (story.pod("p").uid, story.pod("p").shape.labels) == ("u1", {"v": "none"})


def test_a_deleted_pod_is_not_brought_back_by_a_late_event():
    story = Story().at(0, versioned("1")).at(1, deleted(versioned("1"))).at(2, versioned("2"))
    assert not story.cluster.pods


def test_a_new_uid_is_a_new_pod_which_its_predecessors_deletion_leaves_alone():
    story = (
        Story()
        .at(0, node("a"), versioned("5"))
        .at(1, versioned("1", uid="u2"))
        .at(2, deleted(versioned("6")))
    )
    assert [each.uid for each in story.records(Bound)] == ["u1", "u2"]
    assert story.cluster.on("a").requested == {"pods": 1}


def test_nothing_is_decided_or_defaulted_on_half_a_cluster():
    gold = make("PriorityClass", "gold", "scheduling.k8s.io/v1", value=7, globalDefault=True)
    start, *events, end = sync("x", pod("p"), node("a"), gold)
    story = Story().at(0, start)
    for second, event in enumerate(events, start=1):
        story.at(second, event)
    assert not story.records(Bound | Unschedulable)
    story.at(9, end)
    assert (story.node_of("p"), story.pod("p").shape.priority) == ("a", 7)


def test_a_full_sync_deletes_only_its_own_sources_unlisted_objects():
    story = Story().at(0, *sync("x", versioned("1"), pod("stale"), node("a")), sent_by("y", pod("theirs")))
    story.at(1, *sync("x", versioned("1"), full=True, kinds=["Pod"]))
    assert (list(story.cluster.pods), list(story.cluster.nodes)) == (["default/p", "default/theirs"], ["a"])


def test_a_new_start_supersedes_an_unfinished_sync():
    story = (
        Story()
        .at(0, *sync("x", node("a"), node("b"), full=True)[:-1])
        .at(500, *sync("x", node("b"), full=True))
    )
    assert list(story.cluster.nodes) == ["b"]


def test_an_abandoned_partial_sync_ends_but_a_full_one_does_not():
    assert Story().at(0, *sync("x", node("a"), pod("p"))[:-1]).at(100).node_of("p")
    assert not Story().at(0, *sync("x", node("a"), pod("p"), full=True)[:-1]).at(100).node_of("p")


def test_what_scheduling_does_not_read_stays_out_of_the_journal():
    noted = {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": "hunter2", "mine": "kept"}}
    leaky = pod("p", metadata=noted, volumes=[{"name": "token", "secret": {"secretName": "hunter2"}}])
    leaky["spec"]["containers"][0] |= {"env": [{"name": "PASSWORD", "value": "hunter2"}], "args": ["hunter2"]}
    owner = make("Job", "j", "batch/v1", metadata=noted, spec={"template": leaky})
    story = Story(settings={"admission": {"keepAnnotations": ["mine"]}}).at(0, leaky, owner)
    assert len(story.records(Applied)) == 2
    assert b"hunter2" not in encode(story.journal)
    assert story.pod("p").pod.metadata.annotations == {"mine": "kept"}
