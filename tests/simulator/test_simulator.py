from collections import Counter
from typing import get_args

import pytest
from msgspec.structs import replace

from berth.admission import Admission
from berth.admission import judge as judging
from berth.hints import Hints
from berth.model import records
from berth.verify import verify
from tests.simulator.configs import moody_plugin
from tests.simulator.invariants import ViolationError
from tests.simulator.simulation import FAULTS, Simulation

SEEDS = 200


def test_no_seed_breaks_anything_and_together_they_try_everything():
    seen, taken = set(), Counter()
    for seed in range(SEEDS):
        try:
            run = Simulation(seed).run()
        except Exception as error:
            error.add_note(f"python -m tests.simulator --first {seed} --seeds 1 --journal OUT")
            raise
        taken += run.taken
        for record in run.log.journal:
            seen |= {type(record), *(getattr(record, field, None) for field in ("reason", "decision"))}
    assert taken.keys() >= {*FAULTS, "fenced", "lost_batch", "restored"}
    assert seen >= set(get_args(records.Record))
    assert seen >= {"Preemption", "DeletionByTaintManager", "DeletionByPodGC", "LowNodeUtilization"}
    assert seen >= {"Bound", "Evicted", "Tainted"}
    assert seen >= {"the node has been heard from", "the node is short of cpu", "the node has changed"}


def test_a_seed_always_gives_the_same_journal():
    assert Simulation(7).run().log.lines == Simulation(7).run().log.lines


def first_violation():
    for seed in range(SEEDS):
        simulation = Simulation(seed)
        try:
            simulation.run()
        except ViolationError as violation:
            return str(violation), simulation
    pytest.fail("no seed noticed")


def test_it_notices_a_judge_that_does_not_check_epochs_and_so_does_verify(monkeypatch):
    judge = Admission.judge

    def credulous(self, proposal):
        epochs = self.cluster.epochs
        if isinstance(proposal, records.Started) or (current := epochs[proposal.service]).ended:
            return judge(self, proposal)
        epochs[proposal.service] = replace(current, seq=proposal.epoch)
        judge(self, proposal)
        epochs[proposal.service] = replace(epochs[proposal.service], seq=current.seq)
        return None

    monkeypatch.setattr(Admission, "judge", credulous)
    violation, simulation = first_violation()
    assert violation.startswith("a zombie never decides")
    with moody_plugin(lambda: False):
        assert verify(enumerate(simulation.log.lines, start=1)).fault.seq == simulation.log.journal[-1].seq


def test_it_notices_hints_that_ignore_the_changes_in_between(monkeypatch):
    monkeypatch.setattr(Hints, "_missed", lambda *_: None)
    assert first_violation()[0].startswith("every pod that fits is bound")


def test_it_notices_a_judge_that_does_not_check_nodes(monkeypatch):
    monkeypatch.setattr(
        judging,
        "_against_node",
        lambda placement, _, __, cluster: None if placement.node in cluster.nodes else "the node is gone",
    )
    assert first_violation()[0].startswith(("no overcommit", "a binding obeys"))
