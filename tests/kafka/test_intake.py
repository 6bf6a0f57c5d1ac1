from berth.kafka.intake import MAX_KINDS_OF_SKIP, Intake
from berth.model.cluster import Cluster
from berth.model.codec import encode
from berth.model.config import Config
from tests.support.objects import make
from tests.support.story import START


def started_intake(cluster):
    intake = Intake(cluster, lambda *_: None)
    intake.advance(START)
    intake.start("test", Config())
    return intake


def test_producers_cannot_grow_the_counts_of_skips_without_end():
    cluster = Cluster()
    for restart in range(2):
        intake = started_intake(cluster)
        for number in range(1000):
            intake.admit_message(encode(make(f"Kind{restart}x{number}", "a")))
        intake.skip("rejected")
        intake.checkpoint({})

    assert len(cluster.skipped) <= MAX_KINDS_OF_SKIP + 1
    assert (cluster.skipped.total(), cluster.skipped["rejected"]) == (2002, 2)
