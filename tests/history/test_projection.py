"""The pure projection: its moments, stories, figures and retention."""

from datetime import timedelta
from random import Random

import pytest

from berth.history import projection as projection_module
from berth.history import timeline as timeline_module
from berth.history.details import node_at, pod_at
from berth.history.figures import MAX_BINS
from berth.history.overview import log_of, matches_at, overview_at
from berth.history.projection import Projection, Retention
from berth.history.stories import MAX_TEXT, OPENING_LINES
from berth.model.cluster import Cluster
from berth.model.fold import fold
from berth.model.records import Bound, Evicted, Unschedulable
from berth.model.snapshot import dump
from tests.history.logs import answers_of, eventful, folded, projected
from tests.support.objects import deleted, lease, make, node, pod
from tests.support.story import START, Story


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    monkeypatch.setattr(timeline_module, "KEYFRAME_RECORDS", 7)
    monkeypatch.setattr(projection_module, "SWEEP_AFTER_RECORDS", 7)


def seq_at(projection, second):
    return projection.timeline.seq_at(START + timedelta(seconds=second))


def contents_of(cluster):
    held = {node: (list(each.pods), dict(each.requested)) for node, each in cluster.occupancy.items()}
    return dump(cluster), held, {node: list(pods) for node, pods in cluster.nominees.items()}


def churn(seconds, story=None):
    """Each second a pod comes, and the one before it goes."""
    story = (story or Story()).at(0, node("a"), pod("stays"), pod("job-0"))
    for second in range(1, seconds):
        story.at(second, pod(f"job-{second}"), deleted(pod(f"job-{second - 1}")))
    return story


def test_every_moment_is_the_fold_up_to_it_in_whatever_order_they_are_visited():
    story = eventful()
    story.at(60, lease("a"), pod("vip", cpu="1", priority=9), make("Namespace", "x"))
    story.at(70, {"type": "SYNC_STARTED", "full": True}, *(node(name) for name in "abcdefghi"))
    story.at(80, {"type": "SYNC_ENDED"})
    assert story.records(Evicted)[-1].preemptor
    cluster, expected = Cluster(), {}
    for record in story.journal:
        fold(cluster, record)
        expected[record.seq] = contents_of(cluster)

    timeline = projected(story.journal).timeline
    for seq in Random(1).sample([*expected, *expected], 2 * len(expected)):
        assert contents_of(timeline.at(seq)) == expected[seq]


def test_a_moment_groups_pending_pods_and_leads_to_its_neighbours():
    projection = projected(eventful().journal)
    overview = overview_at(projection, seq_at(projection, 15))

    assert [(each.blocker, each.pods) for each in overview.blocked] == [
        ("Insufficient cpu", ["default/big", "default/huge"])
    ]
    assert [(each.name, each.zone, each.requested.get("cpu")) for each in overview.nodes] == [
        ("a", "east", 3000),
        ("b", "west", None),
    ]
    assert (overview.previous, overview.next) == (seq_at(projection, 0), seq_at(projection, 20))
    assert overview_at(projection, overview.previous).previous is None
    evicting = overview_at(projection, seq_at(projection, 45))
    assert (evicting.placed, evicting.terminating, evicting.pending) == (1, 1, 1)
    assert evicting.recent[0].seq <= evicting.at.seq


def test_figures_hold_the_pending_level_and_count_each_decision():
    figures = log_of(projected(eventful().journal), "").figures

    assert (figures.start, figures.step) == (START.timestamp(), 1)
    assert figures.pending == [0] * 10 + [2] * 10 + [1] * 31
    assert [second for second, count in enumerate(figures.bound) if count] == [0, 20, 30]
    assert [second for second, count in enumerate(figures.evicted) if count] == [40]


def test_a_long_log_is_binned_without_losing_a_count_or_a_peak():
    story = eventful().at(100_000, pod("blip", cpu="99")).at(100_001, deleted(pod("blip", cpu="99")))
    figures = log_of(projected(story.at(10**6, pod("last")).journal), "").figures

    assert len(figures.pending) <= MAX_BINS
    assert (sum(figures.bound), sum(figures.evicted)) == (len(story.records(Bound)), 1)
    assert [index for index, level in enumerate(figures.pending) if level == 2] == [
        0,
        100_000 // figures.step,
    ]


def test_advice_is_told_but_not_counted():
    projection = projected(Story(settings={"advisory": ["Bound"]}).at(0, node("a"), pod("web")).journal)

    assert sum(log_of(projection, "").figures.bound) == 0
    assert "advice" in projection.stories.of("Pod", "default/web").lines[-1].text


def test_a_story_outlives_its_pod_and_names_what_woke_it():
    projection = projected(eventful().journal)
    detail = pod_at(projection, projection.timeline.head.seq, "default/big")

    assert detail.explanation is None
    types = [line.type for line in detail.story.lines]
    assert types == ["Applied", "Unschedulable", "Requeued", "Bound", "Evicted", "Deleted"]
    assert "default/early was deleted" in detail.story.lines[2].text
    assert pod_at(projection, 1, "default/nobody") is node_at(projection, 1, "nowhere") is None


def test_a_bound_pod_has_the_scores_that_bound_it_and_not_those_of_today():
    story = Story().at(0, node("a"), node("b"), pod("lodger", cpu="1", on="b")).at(1, pod("web", cpu="1"))
    story.at(2, pod("crowd", cpu="3", on="a"))
    projection = projected(story.journal)

    ranking = pod_at(projection, story.cluster.seq, "default/web").explanation.ranking
    assert ranking.basis == story.records(Bound)[0].basis
    assert [(each.node, each.rank) for each in ranking.scores] == [("a", 1), ("b", 2)]
    assert pod_at(projection, story.cluster.seq, "default/lodger").explanation.ranking.basis is None


def test_search_finds_names_of_any_time_and_labels_of_the_moment():
    projection = projected(eventful().journal)

    def found(query):
        return [(each.key, each.state) for each in matches_at(projection, seq_at(projection, 25), query)]

    assert found(" BIG ") == [("default/big", "a")]
    assert found("early") == [("default/early", "absent")]
    assert found("app=db") == [("default/huge", "Insufficient cpu")]
    assert found("a")[0] == ("a", "east")
    assert found("nothing") == []


def test_any_stretch_may_be_offered_again_from_any_snapshot():
    journal = eventful().journal
    expected = answers_of(projected(journal))
    for stopped in range(1, len(journal), 3):
        for snapshot in range(0, stopped + 1, 4):
            projection = projected([*journal[:stopped], *journal[:stopped]])
            projection.begin(folded(journal[:snapshot]))
            for record in journal[snapshot:]:
                projection.apply(record)
            answers = answers_of(projection)
            assert answers["log"] == expected["log"]
            assert all(
                seqs_in(answers[route]) == seqs_in(expected[route]) for route in answers if "?" in route
            )


def seqs_in(story):
    return [line["seq"] for line in story["lines"]]


@pytest.mark.parametrize(
    "retention",
    [
        Retention(age=timedelta(seconds=10), story_lines=8),
        Retention(records=50, ended_stories=10, story_lines=8),
    ],
)
def test_what_is_kept_does_not_grow_with_the_log(retention):
    journal = churn(300).journal
    projection = projected(journal, retention)
    timeline = projection.timeline

    assert 30 < timeline.head.seq - timeline.first_seq < 80
    assert len(projection.activity) < 80
    assert 10 <= len(projection.stories.rows) < 20
    assert projection.stories.of("Pod", "default/stays").lines[0].time == START
    assert dump(timeline.at(timeline.first_seq)) == dump(folded(journal[: timeline.first_seq]))
    busy = projection.stories.of("Node", "a")
    assert (len(busy.lines), busy.left_out) == (8, 294)
    assert busy.lines[OPENING_LINES - 1].time < START + timedelta(seconds=5)
    assert busy.lines[-1].text == "took default/job-299"


def test_old_figures_go_but_the_pending_level_stays():
    story = Story().at(0, pod("stuck", cpu="99"))
    projection = projected(churn(20, story).at(5000, node("b")).journal, Retention(age=timedelta(seconds=60)))

    assert len(projection.figures.rows) == 1
    assert set(log_of(projection, "").figures.pending) == {1}


def test_tables_that_run_ahead_of_the_timeline_are_not_swept():
    journal, retention = churn(30).journal, Retention(ended_stories=0)
    projection = Projection(retention)
    projection.stories.rows.update(projected(journal).stories.rows)
    for record in journal[:40]:
        projection.apply(record)

    assert projection.stories.of("Pod", "default/job-0") is None
    assert projection.stories.of("Pod", "default/job-20")


def test_a_long_message_is_clipped():
    story = Story().at(0, node("a"), pod("odd", requests={f"example.com/part-{n}": "1" for n in range(99)}))
    assert len(story.records(Unschedulable)[0].message) > 2 * MAX_TEXT
    assert len(projected(story.journal).stories.of("Pod", "default/odd").lines[-1].text) == MAX_TEXT + 1
