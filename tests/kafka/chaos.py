"""Kills and pauses services and brokers under load, then audits the topics with kcat: `make chaos`."""

import json
import random
import shutil
import signal
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

import click

from tests.kafka.chaos_load import POLICY, Load, all_on, audit
from tests.support.broker import Kafka, wait_for
from tests.support.live import CORE, SERVICES, Live

SERVICE_FAULTS = [(fault, service) for fault in ("kill", "pause") for service in SERVICES]
BROKER_FAULT = ("kill", "broker")
# Shorter than many of the outages, none of which may count as silence.
GRACE_SECONDS = 10
PATIENCE_SECONDS = 300


class Chaos:
    """Two replicas of each service. A fault always strikes the one that is doing the work."""

    def __init__(self, live, kafka, dice):
        self.takeover_seconds = defaultdict(list)
        self._live, self._kafka, self._dice = live, kafka, dice
        lifecycle = {"nodeMonitorGracePeriodSeconds": GRACE_SECONDS}
        settings = live.settings(lifecycle=lifecycle, deschedulingIntervalSeconds=5)
        self._options = ("--config", settings, "--config", live.file(POLICY), "--snapshot-every", 1)
        self.replicas = {name: [self._start(name) for _ in range(2)] for name in SERVICES}

    def strike(self, fault, target):
        if target == "broker":
            self._kill_broker()
            return
        victim, other = self._leader_and_standby(target)
        time.sleep(self._dice.random())
        if fault == "pause":
            victim.pause()
            # Some pauses end within the group's session, and some leave a zombie.
            time.sleep(self._dice.uniform(1, 12))
            victim.resume()
            return
        victim.kill()
        killed_at = time.monotonic()
        wait_for(lambda: _leads(other), f"{target} to be taken over", PATIENCE_SECONDS)
        self.takeover_seconds[target].append(time.monotonic() - killed_at)
        self.replicas[target] = [other, self._start(target)]

    def leader_of(self, service):
        def only_leader():
            for each in self.replicas[service]:
                assert each.running, f"{service} has exited: {each.output[-3000:]}"
            leaders = [each for each in self.replicas[service] if _leads(each)]
            return len(leaders) == 1 and leaders[0]

        return wait_for(only_leader, f"one {service} to lead", PATIENCE_SECONDS)

    def _leader_and_standby(self, service):
        leader = self.leader_of(service)
        [standby] = [each for each in self.replicas[service] if each is not leader]
        wait_for(lambda: standby.get("readyz")[0] == 200, f"a standby {service}", PATIENCE_SECONDS)
        return leader, standby

    def _kill_broker(self):
        """Most often the journal's leader. Work must resume without it, if there are others."""
        listing = json.loads(self._live.kcat("-L", "-J", "-t", self._live.topic("journal")))
        journal_leader = self._kafka.brokers[listing["topics"][0]["partitions"][0]["leader"]]
        broker = self._dice.choice([journal_leader, self._dice.choice(self._kafka.brokers)])
        leader, standby = self._leader_and_standby("hints")
        broker.kill()
        killed_at = time.monotonic()
        # A service must be able to stop while a broker is down, and to start if any is up.
        standby.terminate()
        if is_redundant := len(self._kafka.brokers) > 1:
            self.replicas["hints"] = [leader, self._start("hints")]
            self._wait_for_commit_after(time.time() + 1)
            self.takeover_seconds["broker"].append(time.monotonic() - killed_at)
        assert standby.wait() == 0
        broker.start()
        broker.wait_until_started()
        self._wait_for_commit_after(time.time())
        if not is_redundant:
            self.replicas["hints"] = [leader, self._start("hints")]
        wait_for(self._is_replicated, "the broker to catch up", PATIENCE_SECONDS)
        for service in self.replicas:
            self.leader_of(service)

    def _wait_for_commit_after(self, moment):
        def has_committed():
            return any(
                _gauge(each, "berth_journal_time_seconds") > moment for each in self.replicas["scheduler"]
            )

        wait_for(has_committed, "a commit", PATIENCE_SECONDS)

    def _is_replicated(self):
        """A second loss before the first is made good would be two brokers lost of three."""
        topics = json.loads(self._live.kcat("-L", "-J"))["topics"]
        return all(
            len(each["isrs"]) == len(each["replicas"]) for topic in topics for each in topic["partitions"]
        )

    def _start(self, service):
        return self._live.run(service, *self._options, http=True)


def _gauge(process, name):
    values = [
        line.split()[-1] for line in process.get("metrics")[1].splitlines() if line.startswith(f"{name}{{")
    ]
    return float(values[0]) if values else 0


def _leads(process):
    return _gauge(process, "berth_leading") == 1


def run(folder, faults, *, brokers, pods, pods_per_second, seed):
    with Kafka(brokers) as kafka, Live(kafka.address, folder) as live:
        chaos = Chaos(live, kafka, random.Random(seed))
        for service in SERVICES:
            chaos.leader_of(service)
        load = Load(live, pods, pods_per_second)
        try:
            load.start()
            for number, fault in enumerate(faults, start=1):
                print(f"fault {number} of {len(faults)}: {' '.join(fault)}", flush=True)
                chaos.strike(*fault)
            load.enough.set()
            load.join(pods / pods_per_second + PATIENCE_SECONDS)
            assert not load.is_alive(), "some pods were never evicted"
            assert load.kcat.wait(PATIENCE_SECONDS) == 0
        finally:
            load.kcat.kill()
        wait_for(lambda: all_on(live, "bindings", load.fitting), "every binding", PATIENCE_SECONDS)
        figures = {"faults": len(faults), **audit(live, load)}
    for target, seconds in sorted(chaos.takeover_seconds.items()):
        figures[f"seconds without {target}"] = f"median {median(seconds):.1f}, most {max(seconds):.1f}"
    return figures


@click.command()
@click.option("--seed", default=1)
def main(seed):
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    faults = (
        SERVICE_FAULTS * 4 + [each for each in SERVICE_FAULTS if each[1] in CORE[:2]] + [BROKER_FAULT] * 6
    )
    random.Random(seed).shuffle(faults)
    folder = Path(tempfile.mkdtemp(prefix="berth-chaos-"))
    print(f"Logs are in {folder}, and stay there if this fails.")
    figures = run(folder, faults, brokers=3, pods=20_000, pods_per_second=50, seed=seed)
    for name, figure in figures.items():
        print(f"{name}: {figure}")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
