"""What replay costs."""

import json
import os
import random
import re
import subprocess
import time
from collections import Counter
from datetime import timedelta
from itertools import islice
from pathlib import Path
from statistics import median

from benchmarks import workloads
from berth.model.config import Config
from berth.model.records import Nominated, Requeued
from berth.replay.shell import Replay
from berth.roster import SERVICES
from berth.standins import StandIns
from tests.support.live import BERTH
from tests.support.objects import deleted, near, node, pod, taint
from tests.support.story import START, events_of


def whole_process(*arguments):
    """Seconds, peak MiB, and what it printed."""
    started = time.perf_counter()
    process = subprocess.Popen([*BERTH, *arguments], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if status:
        raise RuntimeError(f"berth {arguments[0]} failed")
    return seconds, usage.ru_maxrss / 1024, output


def burst(events, pod_count, runs):
    results = [whole_process("replay", events, "-o", "jsonl") for _ in range(runs)]
    assert all(output.count(b'"type":"Bound"') == pod_count for _, _, output in results)
    return {
        "pods_per_second": pod_count / median(seconds for seconds, _, _ in results),
        "peak_mib": max(mib for _, mib, _ in results),
    }


def heartbeats(folder):
    events = workloads.write(folder / "heartbeats.jsonl", workloads.heartbeats(5000, 3600))
    seconds, _, output = whole_process("replay", events, "-o", "jsonl")
    assert not output
    return {"seconds": seconds}


def churn(total_pods=1_000_000):
    """Resident memory after each tenth of the log, which is fed through a pipe."""
    command, events = [*BERTH, "replay", "-"], workloads.churn(500, 5000, total_pods)
    process = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    resident = []
    for _ in range(10):
        process.stdin.writelines(
            json.dumps(each).encode() + b"\n" for each in islice(events, total_pods // 5)
        )
        status = Path(f"/proc/{process.pid}/status").read_text()
        resident.append(int(re.search(r"VmRSS:\s+(\d+)", status)[1]) // 1024)
    process.communicate()
    assert process.returncode == 0
    return {"mib_after_each_tenth": resident}


class Timed:
    """A replay in this process, so that one stretch of it can be timed."""

    def __init__(self, *opening):
        self.counts = Counter()
        self._replay = Replay(
            Config(), SERVICES, StandIns, [lambda record, _: self.counts.update([type(record)])]
        )
        self._second = 0
        self.play([opening])

    def play(self, instants):
        """The seconds that these instants take, decoding included."""
        started = time.perf_counter()
        for documents in instants:
            self._replay.play(START + timedelta(seconds=self._second), events_of(*documents))
            self._second += 1
        return time.perf_counter() - started


def preemption(pods_each):
    replay = Timed(*workloads.full_nodes(5000, pods_each))
    seconds = replay.play([list(workloads.preemptors(1000))])
    assert replay.counts[Nominated] == 1000
    return {"pods_per_second": 1000 / seconds}


def parked_pods():
    """No two request the same. They are too large, or want a rack or a neighbour that does not exist."""
    for number in range(10_000):
        app = f"absent-{number % 100}"
        wants = [{"cpu": "100"}, {"nodeSelector": {"rack": app}}, {"affinity": near(app=app)}][number % 3]
        yield pod(f"parked-{number}", memory=f"{100 + number}Mi", **wants)


USELESS_CHANGES = {
    "a pod is placed": lambda n: [pod(f"visitor-{n}", cpu="1", labels={"app": "other"}, on=f"node-{n}")],
    "a pod leaves": lambda n: [deleted(pod(f"visitor-{n}"))],
    "a node is relabelled": lambda n: [node(f"node-{n}", cpu="16", memory="64Gi", labels={"rack": "new"})],
    "a tainted node joins": lambda n: [node(f"new-{n}", taints=[taint("a"), taint("b")])],
    "one of its taints goes": lambda n: [node(f"new-{n}", taints=[taint("a")])],
}


def useless_changes():
    """For each kind of change, its cost with 10,000 pods parked over its cost with none."""
    cluster = list(workloads.nodes(5000, random.Random(0)))
    empty, crowded = Timed(*cluster), Timed(*cluster, *parked_pods())
    ratios = {}
    for kind, change in USELESS_CHANGES.items():
        rounds = [[change(n) for n in range(start, start + 200)] for start in range(0, 1000, 200)]
        ratios[kind] = median(crowded.play(instants) / empty.play(instants) for instants in rounds)
    assert not crowded.counts[Requeued]
    return ratios
