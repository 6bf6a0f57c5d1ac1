"""Runs the benchmarks, and prints one line of JSON for each figure."""

import json
import shlex
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import click

from benchmarks import live, outages, replay, web, workloads
from tests.support.broker import one_broker

NODES, PODS = 5000, 10_000


def report(name, figures):
    rounded = {key: round(value, 2) if isinstance(value, float) else value for key, value in figures.items()}
    print(json.dumps({"benchmark": name, **rounded}), flush=True)


def bursts(folder, peer, seed, names=workloads.BURSTS):
    for name in names:
        events = workloads.write(folder / f"{name}.jsonl", workloads.burst(name, NODES, PODS, seed))
        rates = {"replay": replay.burst(events, PODS, runs=3)["pods_per_second"]}
        with one_broker() as brokers:
            # A new broker's first minute is spent compiling itself.
            live.burst(brokers, folder, events)
            rates["live"] = live.burst(brokers, folder, events)["pods_per_second"]
        if peer:
            rates |= json.loads(subprocess.check_output([*shlex.split(peer), events]))
            rates["replay_ratio"] = rates["replay"] / rates["decide_all_nodes"]
            rates["live_ratio"] = rates["live"] / rates["end_to_end"]
        report(f"burst {name}", rates)


def scale(folder, _peer, seed):
    for name in workloads.BURSTS:
        small, large = (
            replay.burst(
                workloads.write(
                    folder / "scale.jsonl", workloads.burst(name, times * NODES, times * PODS, seed)
                ),
                times * PODS,
                runs=1,
            )
            for times in (1, 10)
        )
        report(
            f"scale {name}", large | {"share_of_rate": large["pods_per_second"] / small["pods_per_second"]}
        )


def latency(folder, *_):
    with one_broker() as brokers:
        live.steady(brokers, folder, "basic", seconds=10)
        for name in workloads.BURSTS:
            report(f"latency {name}", live.steady(brokers, folder, name))


def recovery(folder, *_):
    with one_broker() as brokers:
        for name, seconds in outages.measure(brokers, folder):
            report(f"{name} seconds", seconds)


def verify(folder, *_):
    events, journal = folder / "events.jsonl", folder / "journal.jsonl"
    for pods in (20_000, 200_000):
        workloads.write(events, workloads.churn(NODES, PODS, pods))
        replay.whole_process("replay", events, "--journal", journal, "-o", "jsonl")
        seconds, mib, verdict = replay.whole_process("verify", journal)
        report(f"verify {pods} pods", {"seconds": seconds, "peak_mib": mib, "verdict": verdict.decode()})


def preemption(*_):
    for pods_each in (4, 30):
        report(f"preemption with {pods_each} pods on each node", replay.preemption(pods_each))


def explain(folder, *_):
    for form in ("json", "yaml"):
        with (dump := folder / f"dump.{form}").open("wb") as file:
            subprocess.run(
                [sys.executable, "-m", "benchmarks.dump", "2000", "60000", form], stdout=file, check=True
            )
        seconds, mib, _ = replay.whole_process("explain", dump)
        report(f"explain {form}", {"seconds": seconds, "peak_mib": mib})


def page(folder, *_):
    events = workloads.write(folder / "page.jsonl", workloads.churn(NODES, 30_000, 62_500))
    report("page seconds", web.measure(events))


BENCHMARKS = {
    "bursts": bursts,
    "latency": latency,
    "scale": scale,
    "parked": lambda *_: report("parked", replay.useless_changes()),
    "heartbeats": lambda folder, *_: report("heartbeats", replay.heartbeats(folder)),
    "memory": lambda *_: report("memory", replay.churn()),
    "preemption": preemption,
    "recovery": recovery,
    "verify": verify,
    "explain": explain,
    "page": page,
}


ONE_BURST = {name: partial(bursts, names=[name]) for name in workloads.BURSTS}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice([*BENCHMARKS, *ONE_BURST]))
@click.option("--seed", default=0)
@click.option(
    "--peer",
    metavar="COMMAND",
    help="Given a burst's events file, prints kube-scheduler's `decide_all_nodes` and `end_to_end` as JSON.",
)
def main(names, seed, peer):
    for name in names or BENCHMARKS:
        with tempfile.TemporaryDirectory() as folder:
            (BENCHMARKS | ONE_BURST)[name](Path(folder), peer, seed)


main()
