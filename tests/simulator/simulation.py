"""One seed's run: storms of faults, each followed by a calm in which berth must put everything right."""

from collections import Counter
from datetime import timedelta

from berth.model import records, snapshot
from berth.roster import SERVICES
from berth.verify import verify
from tests.formats.contents import contents_of
from tests.simulator.configs import moody_plugin, random_config
from tests.simulator.invariants import Invariants, require
from tests.simulator.log import Log
from tests.simulator.processes import EVERYTHING, Admitter, Replica
from tests.simulator.world import World
from tests.support.dice import Dice
from tests.support.story import START

STORMS = 2
STEPS_PER_STORM = 140
# Longer than any backoff or Permit wait, and shorter than a node's grace period.
CALM_SECONDS = 11
MAX_CALM_ROUNDS = 100
# How much a process reads, decides or sends in one step, in a brisk run and in a sluggish one.
PORTIONS = [[0, 2, *[EVERYTHING] * 4], [0, 0, 1, 3, EVERYTHING, EVERYTHING]]

ROUTINE = {"change": 16, "answer": 8, "pass_time": 10, "admit": 22, "run_a_replica": 50, "open_a_gate": 1}
# Each seed has only some of these, since one fault can hide another: a new hints epoch wakes every pod.
FAULTS = {
    "crash_a_replica": 1.5,
    "make_a_zombie": 1.5,
    "lose_a_proposal": 4,
    "repeat_a_proposal": 2,
    "crash_admission": 1.5,
    "change_the_config": 0.5,
    "take_a_snapshot": 2,
    "damage_a_snapshot": 0.5,
    "undo": 3,
    "repeat_an_event": 4,
    "open_or_close_a_sync": 1,
    "break_or_mend_the_watch": 1,
    "kill_or_revive_a_node": 5,
    "change_a_condition": 3,
    "promise_to_be_heard": 0.3,
    "offer_terms": 0.3,
}


class Simulation:
    """Each step is a method of this class or of the world. `taken` counts them."""

    def __init__(self, seed):
        dice = self.dice = Dice(seed, priorities=seed % 3)
        self.taken = Counter()
        self._portions = dice.choice(PORTIONS)
        self._weights = ROUTINE | {fault: weight for fault, weight in FAULTS.items() if dice.chance(0.5)}
        self._now, self._stormy = START, False
        self._invariants = Invariants()
        self.log = Log([self._invariants.check, lambda record: self._world.notice(record)])
        self._world = World(dice, self.log.inputs["events"])
        self._config = random_config(dice)
        self._admitters = [self._new_admitter()]
        self._replicas = [self._new_replica(kind) for kind in SERVICES]

    def run(self):
        with moody_plugin(lambda: self._stormy and self.dice.chance(0.15)):
            self._settle()
            for _ in range(STORMS):
                self._storm()
                self._heal()
            self._compare_folds()
            self.report = verify(enumerate(self.log.lines, start=1))
        require(not self.report.fault, "verify passes", self.report.fault)
        return self

    def pass_time(self):
        self._now += timedelta(seconds=self.dice.choice([0.01, 1, 3, 8, 12, 12]))
        self._world.beat()
        if self.dice.chance(0.7):
            self._admitters[-1].read("events", self._now)
        self._admitters[-1].tick(self._now, on_time=self.dice.chance(0.95))

    def admit(self):
        admitter = self.dice.choice(self._admitters)
        clock = self._now - timedelta(seconds=self.dice.choice([0, 0, 0, 2]))
        for topic in self.dice.sample(sorted(self.log.inputs), 2):
            admitter.read(topic, clock, self._some())
        if self.dice.chance(0.8) and not admitter.commit():
            self.taken["fenced"] += 1
            self._admitters.remove(admitter)

    def run_a_replica(self):
        # The scheduler has the most to do, and the most to get wrong.
        weights = [3 if each.kind.name == "scheduler" else 1 for each in self._replicas]
        (replica,) = self.dice.choices(self._replicas, weights)
        replica.read(self._some())
        replica.run_errands()
        replica.decide(self._some())
        replica.send(self._some())
        if not replica.assigned and not replica.service and not replica.outbox:
            self._replicas.remove(replica)

    def crash_a_replica(self):
        self._crash(self.dice.choice(self._replicas))

    def make_a_zombie(self):
        replica = self.dice.choice([each for each in self._replicas if each.assigned])
        replica.assigned = False
        self._replicas.append(self._new_replica(replica.kind))

    def lose_a_proposal(self):
        if sending := [each for each in self._replicas if len(each.outbox) and each.service]:
            replica = self.dice.choice(sending)
            replica.outbox.popleft()
            replica.lost_a_message = True

    def repeat_a_proposal(self):
        proposals = self.log.inputs["proposals"]
        proposals.append(self.dice.choice(proposals[-6:]))

    def crash_admission(self):
        """Its batch is lost. Or it has only stalled, and finds out when it next commits."""
        self.taken["lost_batch"] += bool(self._admitters[-1].batch)
        self._admitters = [*self._admitters[: self.dice.choice([0, None])], self._new_admitter()]

    def change_the_config(self):
        self._config = random_config(self.dice)
        self.crash_admission()

    def take_a_snapshot(self):
        if self._admitters[-1].commit():
            self.log.snapshots.append(snapshot.dump(self._admitters[-1].cluster))

    def damage_a_snapshot(self):
        if self.log.snapshots:
            chunk = bytearray(self.log.snapshots[-1][0])
            chunk[self.dice.randrange(len(chunk))] ^= 1
            self.log.snapshots[-1][0] = bytes(chunk)

    def _storm(self):
        self._stormy = True
        for step in self.dice.choices(list(self._weights), list(self._weights.values()), k=STEPS_PER_STORM):
            self.taken[step] += 1
            getattr(self if hasattr(self, step) else self._world, step)()
        self._stormy = False

    def _heal(self):
        """Nothing restarts that need not, so a lost wake-up stays lost."""
        del self._admitters[:-1]
        for replica in list(self._replicas):
            if not replica.assigned:
                replica.decide()
                replica.send()
            if replica.lost_a_message or not replica.assigned:
                self._crash(replica)
        self._settle()
        self._invariants.check_at_rest(self._world)

    def _compare_folds(self):
        expected = contents_of(self._invariants.cluster)
        for process in (*self._admitters, *self._replicas):
            if process.restored:
                self.taken["restored"] += 1
                require(contents_of(process.cluster) == expected, "a snapshot changes no fold", process)

    def _settle(self):
        for _ in range(MAX_CALM_ROUNDS):
            before = len(self.log.journal)
            self._now += timedelta(seconds=CALM_SECONDS)
            self._world.heal()
            self._world.beat()
            self._admitters[0].read("events", self._now)
            self._admitters[0].tick(self._now)
            self._exchange()
            if self._has_rested_since(before):
                return
        require(False, "the services come to rest", self.log.journal[-5:])

    def _has_rested_since(self, seq):
        """After an UNDO, lifecycle holds back for longer than one calm round."""
        quiet = all(isinstance(each, records.Tick | records.Checkpoint) for each in self.log.journal[seq:])
        lifecycle = next(each.service for each in self._replicas if each.kind.name == "lifecycle")
        return quiet and lifecycle.next_routine() is None

    def _exchange(self):
        """Until no replica has anything to send, at one time."""
        proposals = self.log.inputs["proposals"]
        for _ in range(MAX_CALM_ROUNDS):
            self._admitters[0].read("proposals", self._now)
            self._admitters[0].commit()
            before = len(proposals)
            for replica in self._replicas:
                replica.read()
                replica.run_errands()
                replica.run_errands()
                replica.decide()
                replica.send()
            if len(proposals) == before:
                return
        require(False, "the services come to rest within an instant", self.log.journal[-5:])

    def _crash(self, replica):
        replica.stop()
        self._replicas.remove(replica)
        if replica.assigned:
            self._replicas.append(self._new_replica(replica.kind))

    def _new_admitter(self):
        return Admitter(self.log, self.dice.name("admission"), self._config, self._now)

    def _new_replica(self, kind):
        return Replica(self.log, kind, self.dice.name(kind.name))

    def _some(self):
        return self.dice.choice(self._portions)
