"""berth's own outage is not the nodes' fault."""

import pytest

from tests.lifecycle.harness import Live, zoned
from tests.support.objects import lease, pod

ALIVE = {"type": "ALIVE", "source": "bridge", "withinSeconds": 15}


def admission_stops(live, until):
    live.skip_to(until).restart_admission()


def everything_stops(live, until):
    live.skip_to(until).restart_admission().restart()


def the_broker_stops(live, until):
    """An event that waited comes before the tick that tells of the outage."""
    live.skip_to(until).send(pod("unrelated")).decide().admission.tick(drained=False)


def admission_falls_behind(live, until):
    alive, live.alive = live.alive, []
    live.run_to(until, drained=False).alive = alive


def a_source_stops(live, until):
    alive, live.alive = live.alive, []
    live.send(ALIVE).run_to(until).send(ALIVE | {"withinSeconds": 0}).alive = alive


OUTAGES = [admission_stops, everything_stops, the_broker_stops, admission_falls_behind, a_source_stops]


def with_a0_silent():
    """Its pod is due to be evicted at 350 s."""
    live = Live(*map(zoned, ["a0", "b0", "c0"]), pod("a", on="a0"), pod("b", on="b0"), lease("a0"))
    live.alive = ["b0", "c0"]
    return live.run_to(100)


@pytest.mark.parametrize("outage", OUTAGES)
def test_ten_minutes_taint_no_healthy_node_and_evict_from_none_that_recovered(outage):
    live = with_a0_silent()
    outage(live, 701)
    live.alive.append("a0")
    assert live.run_to(1200).lines()[2:] == [
        "710 a0 -unreachable:NoSchedule",
        "710 a0 -unreachable:NoExecute",
    ]


@pytest.mark.parametrize("outage", [admission_stops, everything_stops, the_broker_stops])
def test_a_node_that_is_still_silent_has_one_more_grace_period(outage):
    live = with_a0_silent()
    outage(live, 700)
    assert live.run_to(800).lines("evict") == ["750 a0 evict a"]


def test_a_short_outage_holds_evictions_only_as_long_again():
    live = with_a0_silent().run_to(348)
    everything_stops(live, 352)
    assert live.run_to(400).lines("evict") == ["357 a0 evict a"]


def test_an_outage_well_before_the_deadline_does_not_move_it():
    live = with_a0_silent()
    everything_stops(live, 200)
    assert live.run_to(400).lines("evict") == ["350 a0 evict a"]
