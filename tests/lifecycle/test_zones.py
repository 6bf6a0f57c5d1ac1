"""The rate at which unready nodes get NoExecute."""

import pytest

from berth.lifecycle.zones import EXCLUDE_DISRUPTION
from berth.model.node import LEGACY_ZONE, REGION
from tests.lifecycle.harness import DOWN, Live, Replayed, names, zoned
from tests.support.objects import deleted, lease, pod


def failing(unready, of):
    """Zone a, beside a healthy zone."""
    nodes = [zoned(name, conditions=DOWN if n < unready else {}) for n, name in enumerate(names("a", of))]
    return [*nodes, zoned("z0")]


def turns(story):
    return [float(line.split()[0]) for line in story.lines("+not-ready:NoExecute")]


@pytest.mark.parametrize(
    ("unready", "of", "expected"),
    [
        (2, 3, [0, 10]),  # Fewer than three is never a disruption.
        (3, 6, [0, 10, 20]),
        (3, 5, []),
        (10, 20, list(range(0, 100, 10))),
        (11, 20, []),  # Exactly 55%.
        (49, 50, []),
        (50, 51, [0, 100, 200]),
        (4, 4, [0, 10, 20, 30]),
    ],
)
def test_a_zones_health_sets_its_rate(unready, of, expected):
    assert turns(Replayed().at(0, *failing(unready, of)).at(250)) == expected


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"unhealthyZoneThreshold": 0.7, "nodeEvictionRate": 0.5}, [0, 2, 4]),
        ({"unhealthyZoneThreshold": 0.7, "nodeEvictionRate": 0}, []),
        ({"unhealthyZoneThreshold": 0.7, "nodeEvictionRate": 1e-300}, [0]),
        ({"largeClusterSizeThreshold": 4, "secondaryNodeEvictionRate": 0.05}, [0, 20, 40]),
    ],
)
def test_rates_and_thresholds_are_settings(settings, expected):
    assert turns(Replayed(lifecycle=settings).at(0, *failing(3, 5)).at(250)) == expected


@pytest.mark.parametrize(
    ("labels", "expected"), [({}, [0, 10]), ({REGION: "west"}, [0, 0]), ({LEGACY_ZONE: "old"}, [0, 0])]
)
def test_each_zone_of_each_region_has_its_own_queue(labels, expected):
    nodes = zoned("a0", conditions=DOWN), zoned("a1", conditions=DOWN, labels=labels), zoned("z0")
    assert turns(Replayed().at(0, *nodes).run_out()) == expected


def test_a_node_that_recovers_or_is_deleted_gives_up_its_place():
    story = Replayed().at(0, *failing(4, 10)).at(5, zoned("a01"), deleted(zoned("a02"))).run_out()
    assert story.lines("NoExecute") == ["0 a00 +not-ready:NoExecute", "10 a03 +not-ready:NoExecute"]


def test_a_zone_that_was_stopped_waits_one_interval():
    assert turns(Replayed().at(0, *failing(3, 5)).at(100, zoned("a02")).run_out()) == [110, 120]


def test_a_stop_that_lasts_no_time_costs_no_turn():
    assert turns(Replayed().at(0, zoned("a0", conditions=DOWN)).at(0, zoned("z0"))) == [0]


def test_a_wait_starts_afresh_when_the_rate_changes():
    story = Replayed().at(0, *failing(29, 52)).at(50, zoned("a28")).at(75)
    assert turns(story) == [0, 60, 70]


def test_swapping_one_no_execute_for_the_other_takes_no_turn():
    story = Replayed().at(0, *failing(2, 5)).at(3, zoned("a00", conditions={"Ready": "Unknown"})).run_out()
    assert story.lines("NoExecute") == [
        "0 a00 +not-ready:NoExecute",
        "3 a00 +unreachable:NoExecute",
        "3 a00 -not-ready:NoExecute",
        "10 a01 +not-ready:NoExecute",
    ]


def test_when_every_zone_is_down_evictions_are_called_off_until_a_node_returns():
    story = Replayed().at(0, *failing(1, 1), pod("web", on="a00")).at(100, zoned("z0", conditions=DOWN))
    assert story.at(1000, zoned("z0")).run_out().lines("a00")[1:] == [
        "0 a00 +not-ready:NoExecute",
        "100 a00 -not-ready:NoExecute",
        "1010 a00 +not-ready:NoExecute",
        "1310 a00 evict web",
    ]


def test_when_a_node_returns_the_others_get_a_new_grace_period():
    story = Replayed().at(0, zoned("a0", conditions=DOWN), zoned("z0", conditions=DOWN), lease("a0"))
    story.at(30, zoned("z0")).at(100)
    assert story.lines("+unreachable:NoSchedule") == ["80 a0 +unreachable:NoSchedule"]


def test_an_excluded_node_does_not_count():
    excluded = zoned("z0", labels={EXCLUDE_DISRUPTION: ""})
    assert turns(Replayed().at(0, zoned("a0", conditions=DOWN), excluded).run_out()) == []


def test_a_restart_gives_no_early_turn():
    live = Live(*failing(3, 10)).run_to(13).restart().run_to(30)
    assert turns(live) == [0, 10, 20]
