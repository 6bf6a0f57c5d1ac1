"""Whatever the history and however late the proposals, once all is quiet no parked pod fits anywhere."""

import pytest

from berth.hints import Hints, service
from berth.hints.waitlist import Waitlist
from berth.lifecycle import Lifecycle
from berth.model.records import Failed, Requeued
from berth.scheduler import Scheduler
from tests.support.dice import Dice
from tests.support.lagging import Lagging
from tests.support.oracle import feasible_nodes


def forgotten_pods(seed):
    dice = Dice(seed, priorities=seed % 2)
    run = Lagging([Lifecycle, Hints, Scheduler])
    run.admit(*dice.opening())
    for _ in range(12):
        for _ in range(dice.randint(1, 10)):
            run.admit(*dice.event())
            run.wait(dice.choice([0, 1, 5]))
            for name in run.services:
                run.read(name, dice.choice([0, 2, None]))
                run.propose(name, dice.choice([0, 1, 50]))
                run.deliver(name, dice.choice([0, 0, 1, 50]))
        run.settle()
        assert not run.records(Failed)
        waiting = [pod for pod in run.cluster.pods.values() if pod.pending and not pod.terminating]
        if forgotten := [pod.key for pod in waiting if feasible_nodes(run.cluster, pod)]:
            return forgotten, run
    return [], run


@pytest.mark.parametrize("first_seed", range(0, 200, 50))
def test_no_parked_pod_fits_once_all_is_quiet(first_seed):
    wakers = set()
    for seed in range(first_seed, first_seed + 50):
        forgotten, run = forgotten_pods(seed)
        assert not forgotten, seed
        wakers |= {record.plugin for record in run.records(Requeued)}
    assert wakers >= {"NodeResourcesFit", "TaintToleration", "PodTopologySpread", "InterPodAffinity"}


def test_a_window_too_short_to_ask_loses_nothing(monkeypatch):
    monkeypatch.setattr(service, "WINDOW_CHANGES", 1)
    outcomes = [forgotten_pods(seed) for seed in range(15)]
    assert not any(forgotten for forgotten, _ in outcomes)
    assert any(record.plugin == service.UNASKED for _, run in outcomes for record in run.records(Requeued))


def test_the_check_notices_when_hints_is_deaf(monkeypatch):
    monkeypatch.setattr(Waitlist, "helped_by", lambda *_: ())
    assert any(forgotten_pods(seed)[0] for seed in range(15))
