"""Kills and pauses services and brokers under load, then audits the topics with kcat: `make chaos`."""

import json
import random
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections import Counter, defaultdict
from itertools import count
from pathlib import Path
from statistics import median

import click

from tests.support.broker import Kafka, wait_for
from tests.support.live import CORE, SERVICES, Live
from tests.support.objects import lease, make, node, pod

SERVICE_FAULTS = [(fault, service) for fault in ("kill", "pause") for service in SERVICES]
BROKER_FAULT = ("kill", "broker")
NODES = 200
# Shorter than many of the outages, none of which may count as silence.
GRACE_SECONDS = 10
PATIENCE_SECONDS = 300
PROPOSAL_SKIPS = {"stale proposal", "repeated proposal", "stale start"}


class Load(threading.Thread):
    """A steady stream through one kcat, which keeps it in order through broker failures."""

    def __init__(self, live, least_pods, pods_per_second):
        super().__init__(daemon=True)
        self.fitting, self.too_big = set(), set()
        self.sent = Counter()
        self.bad_offsets = []
        self.enough = threading.Event()
        self._least_pods, self._pods_per_second = least_pods, pods_per_second
        patient = ("-X", "enable.idempotence=true", "-X", "message.timeout.ms=0", "-E")
        command = ["kcat", "-b", live.brokers, "-P", "-t", live.topic("events"), *patient]
        with (live.folder / "load.log").open("wb") as log:
            self.kcat = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=log)

    def run(self):
        for number in range(NODES):
            self._send("object", node(f"n{number}", cpu="64", room={"pods": "10000"}))
        for second in count():
            self._send_a_second(second)
            if self.enough.is_set() and len(self.fitting) >= self._least_pods:
                break
        self._send("object", node(f"late{second}"))
        self.kcat.stdin.close()

    def _send_a_second(self, second):
        """Work for every service: pods, one that waits for its node, one that never fits, and a taint."""
        pressure = {"MemoryPressure": str(second % 2 == 0)}
        self._send("object", node("moody", cpu="0", conditions=pressure))
        self._send("object", node(f"late{second - 1}"))
        self._send_pod(
            self.fitting, f"waits{second}", nodeSelector={"kubernetes.io/hostname": f"late{second}"}
        )
        self._send_pod(self.too_big, f"huge{second}", cpu="100")
        self._send("alive", {"type": "ALIVE", "source": "load", "withinSeconds": 3})
        self._send("ConfigMap", make("ConfigMap", "unread"))
        self.bad_offsets.append(self.sent.total())
        self._send("rejected", {"kind": "Pod"})
        for number in range(second % 2, NODES, 2):
            self._send("heartbeat", lease(f"n{number}"))
        for number in range(self._pods_per_second):
            sent = self._send_pod(self.fitting, f"p{second}-{number}")
            self.kcat.stdin.flush()
            time.sleep(1 / self._pods_per_second)
        self._send("duplicate", sent)

    def _send_pod(self, names, name, cpu="10m", **spec):
        names.add(f"default/{name}")
        return self._send(
            "object", pod(name, cpu=cpu, metadata={"uid": name, "resourceVersion": "1"}, **spec)
        )

    def _send(self, fate, document):
        self.sent[fate] += 1
        self.kcat.stdin.write(json.dumps(document).encode() + b"\n")
        return document


class Chaos:
    """Two replicas of each service. A fault always strikes the one that is doing the work."""

    def __init__(self, live, kafka, services, dice):
        self.takeover_seconds = defaultdict(list)
        self._live, self._kafka, self._dice = live, kafka, dice
        self._settings = live.settings(lifecycle={"nodeMonitorGracePeriodSeconds": GRACE_SECONDS})
        self.replicas = {name: [self._start(name) for _ in range(2)] for name in services}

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
            assert all(each.running for each in self.replicas[service]), f"a {service} has exited"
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
        return self._live.run(service, "--config", self._settings, "--snapshot-every", 1, http=True)


def _gauge(process, name):
    values = [
        line.split()[-1] for line in process.get("metrics")[1].splitlines() if line.startswith(f"{name}{{")
    ]
    return float(values[0]) if values else 0


def _leads(process):
    return _gauge(process, "berth_leading") == 1


def audit(live, load):
    """What an independent reader finds on the topics."""
    journal = live.read("journal")
    by_type = defaultdict(list)
    for record in journal:
        by_type[record["type"]].append(record)
    assert [record["seq"] for record in journal] == list(range(1, len(journal) + 1))

    bindings = live.read("bindings")
    assert Counter(each["pod"] for each in bindings) == Counter(load.fitting)
    assert bindings == by_type["Bound"]
    assert {each["pod"] for each in live.read("requeues", "Unschedulable")} >= load.too_big
    assert {each["node"] for each in live.read("taints")} == {"moody"}
    assert live.read("evictions") == []

    skipped = sum((Counter(each.get("skipped", {})) for each in by_type["Checkpoint"]), Counter())
    of_events = Counter({what: times for what, times in skipped.items() if what not in PROPOSAL_SKIPS})
    assert len(live.messages("events")) == load.sent.total()
    recorded = Counter(object=len(by_type["Applied"]), alive=len(by_type["Announced"]))
    assert of_events + recorded == load.sent
    assert [each["offset"] for each in live.read("rejected")] == load.bad_offsets

    for process in live.processes:
        assert "Traceback" not in process.output, process.output[-3000:]
    return {
        "pods bound once each": len(bindings),
        "inputs accounted for": load.sent.total(),
        "journal records": len(journal),
        "epochs": len(by_type["Started"]),
        "refused proposals": len(by_type["Refused"]),
        "stale proposals dropped": sum(skipped[what] for what in PROPOSAL_SKIPS),
        "snapshots": sum(len(process.logged("snapshot taken")) for process in live.processes),
        "berth verify": live.berth("verify").stdout.strip(),
    }


def run(folder, faults, *, brokers, services, pods, pods_per_second, seed):
    with Kafka(brokers) as kafka, Live(kafka.address, folder) as live:
        chaos = Chaos(live, kafka, services, random.Random(seed))
        for service in services:
            chaos.leader_of(service)
        load = Load(live, pods, pods_per_second)
        try:
            load.start()
            for number, fault in enumerate(faults, start=1):
                print(f"fault {number} of {len(faults)}: {' '.join(fault)}", flush=True)
                chaos.strike(*fault)
            load.enough.set()
            load.join()
            assert load.kcat.wait(PATIENCE_SECONDS) == 0
        finally:
            load.kcat.kill()
        wait_for(
            lambda: len(live.messages("bindings")) >= len(load.fitting), "every binding", PATIENCE_SECONDS
        )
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
    figures = run(folder, faults, brokers=3, services=SERVICES, pods=20_000, pods_per_second=50, seed=seed)
    for name, figure in figures.items():
        print(f"{name}: {figure}")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
