from berth.model.records import Bound, SyncStarted, Tainted, Undone
from tests.support.objects import lease, node, pod
from tests.support.story import Story, seconds_of


def own(kind, **fields):
    return {"type": kind, "source": "replay", **fields}


def times(story, kind):
    return [seconds_of(record) for record in story.records(kind)]


def test_only_changes_to_objects_are_bracketed():
    story = Story().at(0, node("n1"), node("n2"))
    story.at(1, lease("n1"), lease("n2"), own("ALIVE"), {"type": "BOOKMARK"}, pod("a"))
    assert times(story, SyncStarted) == [0]


def test_the_inputs_own_sync_outlasts_the_brackets():
    story = Story().at(0, own("SYNC_STARTED", full=True), node("n1"), pod("a")).at(100, node("n2"), pod("b"))
    story.at(200, own("SYNC_ENDED"))
    assert times(story, Bound) == [200, 200]


def test_an_abandoned_partial_sync_ends_when_patience_runs_out():
    story = Story().at(0, own("SYNC_STARTED"), node("n1"), pod("a")).at(500)
    assert times(story, Bound) == [61]


def test_the_end_of_the_input_ends_a_partial_sync_but_not_a_full_one():
    for full, bound_at in ((False, [0]), (True, [])):
        story = Story().at(0, own("SYNC_STARTED", full=full), node("n1"), pod("a")).run_out()
        assert times(story, Bound) == bound_at


def test_an_undo_may_share_the_time_of_its_decision():
    [bound] = Story().at(0, node("n1"), pod("a")).records(Bound)
    story = Story().at(0, node("n1"), pod("a"), own("UNDO", seq=bound.seq)).at(5)
    assert [undone.undoes for undone in story.records(Undone)] == [bound.seq]
    assert times(story, Bound) == [0, 1]


def test_an_undo_frees_room_for_the_pods_of_its_own_instant():
    story = Story().at(0, node("n1", cpu="1"), pod("a", cpu="1"))
    story.at(5, pod("b", cpu="1"), own("UNDO", seq=story.records(Bound)[0].seq))
    assert (story.node_of("b"), story.pod("b").attempts) == ("n1", 0)


def test_silence_counts_only_while_an_announced_source_is_alive():
    def tainted_after(*alive_at):
        story = Story().at(0, node("n1"), lease("n1"), own("ALIVE", withinSeconds=40))
        for second in alive_at:
            story.at(second, own("ALIVE", withinSeconds=40))
        return bool(story.records(Tainted))

    assert tainted_after(30, 60, 90)
    assert not tainted_after(90)
