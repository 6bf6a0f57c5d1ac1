import pytest

from berth.inputs import journal_input
from berth.model import snapshot
from berth.model.codec import encode
from berth.model.errors import BrokenJournalError
from berth.model.records import Bound, Evicted, Listed, Outcome, Tainted, Undone
from berth.replay.shell import Replay
from berth.roster import SERVICES
from berth.standins import StandIns
from tests.support.objects import deleted, lease, make, node, pod
from tests.support.story import START, Story, events_of, seconds_of

WEB = {
    "selector": {"matchLabels": {"app": "web"}},
    "replicas": 3,
    "template": pod("", cpu="1", labels={"app": "web"}),
}


def lines_of(story):
    return [encode(record) for record in story.journal]


def replayed(story, *earlier, lines=None):
    """`earlier` are instants that come first, and so shift every number."""
    source, journal = journal_input("journal", lines or lines_of(story), pytest.fail), []
    replay = Replay(source.config, SERVICES, StandIns, [lambda record, _: journal.append(record)])
    replay.run([*earlier, *source.instants])
    return journal


def outcomes(journal):
    return [
        (type(each), seconds_of(each), getattr(each, "pod", ""), getattr(each, "node", ""))
        for each in journal
        if isinstance(each, Outcome)
    ]


def test_a_replays_journal_gives_the_same_journal():
    story = Story(world=StandIns, settings={"podReadySeconds": 3})
    usual = make("PriorityClass", "usual", "scheduling.k8s.io/v1", value=5, globalDefault=True)
    story.at(0, pod("a", cpu="3"), node("n1"), usual, make("Deployment", "web", "apps/v1", spec=WEB))
    story.at(20, node("n2", cpu="1")).at(30, deleted(pod("a"))).run_out()
    assert len(story.records(Bound)) == 4
    assert replayed(story) == story.journal


def test_ticks_become_heartbeats():
    story = Story(world=StandIns).at(0, node("n1"), node("n2"), lease("n1"), lease("n2"), pod("a", on="n1"))
    for second in range(10, 400, 10):
        story.at(second, lease("n2"))
    assert story.run_out().records(Evicted)
    *records, checkpoint = replayed(story)
    assert (records, checkpoint.skipped) == (story.journal, {"heartbeat": 41})


def test_time_that_berth_did_not_listen_is_not_silence():
    alive = {"type": "ALIVE", "source": "bridge", "withinSeconds": 45}
    story = Story(world=StandIns).at(0, node("n1"), lease("n1"), alive)
    for second in (600, 640, 680):
        story.at(second, alive)
    assert 650 <= seconds_of(story.run_out().records(Tainted)[0]) <= 655
    assert outcomes(replayed(story)) == outcomes(story.journal)


def test_a_full_sync_keeps_what_it_listed_unchanged():
    kept = node("n1") | {"metadata": {"name": "n1", "resourceVersion": "1"}}
    story = Story(world=StandIns).at(0, kept, node("n2"))
    story.at(5, {"type": "SYNC_STARTED", "full": True}, kept, {"type": "SYNC_ENDED"}).at(
        6, pod("a")
    ).run_out()
    assert story.records(Listed)
    assert outcomes(replayed(story)) == [(Bound, 6, "default/a", "n1")]


def test_an_undo_finds_its_decision_under_another_number():
    story = Story(world=StandIns).at(0, node("n1"), pod("a"))
    story.at(5, {"type": "UNDO", "seq": story.records(Bound)[0].seq}).run_out()
    journal = replayed(story, (START, events_of(make("Namespace", "extra"))))
    [undone] = [record for record in journal if isinstance(record, Undone)]
    assert undone.undoes != story.records(Undone)[0].undoes
    assert outcomes(journal) == outcomes(story.journal)


def test_a_trimmed_journal_starts_from_its_snapshot():
    story = Story(world=StandIns, scheduler={"podMaxBackoffSeconds": 20})
    story.at(0, node("n1"), make("Deployment", "web", "apps/v1", spec=WEB), pod("a", cpu="1"))
    story.at(20, pod("waits", cpu="1"))
    chunks, trimmed = snapshot.dump(story.cluster), story.cluster.seq
    story.at(30, deleted(pod("a"))).run_out()
    lines = [*chunks, *lines_of(story)[trimmed:]]
    assert journal_input("journal", lines, pytest.fail).config.scheduler.pod_max_backoff_seconds == 20
    assert outcomes(replayed(story, lines=lines)) == outcomes(story.journal)[4:]
    assert outcomes(story.journal)[-1] == (Bound, 30, "default/waits", "n1")


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda lines: lines[:3] + lines[4:], "line 4: the journal goes from record 3 to record 5"),
        (lambda lines: lines[-1:], "these are decisions alone"),
        (lambda lines: lines[4:], "line 1: the journal goes from record 0 to record 5"),
        (
            lambda lines: [lines[0].replace(b'"format":1', b'"format":2')],
            "line 1: the journal is in format 2",
        ),
        (
            lambda lines: [*lines[:2], lines[2].replace(b"2026", b"2025")],
            "line 3: the journal's time goes back",
        ),
        (lambda lines: [line.replace(b'"default/a"', b'"default/b"') for line in lines], "does not follow"),
        (lambda lines: [line.replace(b"Applied", b"Applauded") for line in lines], "Applauded"),
    ],
)
def test_a_spoilt_journal_is_refused(spoil, said):
    lines = spoil(lines_of(Story().at(0, node("n1"), pod("a"))))
    with pytest.raises(BrokenJournalError, match=said):
        list(journal_input("journal", lines, pytest.fail).instants)
