"""`berth explain`."""

import sys
from collections.abc import Sequence

import click

from berth.cli.options import TIME, Moment, config_option
from berth.cli.scenario import read_scenario, scenario_options
from berth.model.codec import encode
from berth.plugins.cycle import Cycle
from berth.plugins.explanation import explain_nodes
from berth.replay.shell import Replay
from berth.roster import SERVICES
from berth.scheduler import Scheduler
from berth.standins import StandIns


@click.command()
@config_option
@click.option("--at", type=TIME, help="Stop at this RFC 3339 time, or this long from the start.")
@click.option("-o", "--output", type=click.Choice(["jsonl"]), required=True)
@scenario_options
def explain(
    paths: Sequence[str],
    namespace: str,
    brokers: str | None,
    cluster: str | None,
    config_paths: Sequence[str],
    at: Moment | None,
    output: str,
) -> None:
    """Show what every plugin made of every node, in each scheduling attempt."""

    class Witnessed(Scheduler):
        def witness(self, cycle: Cycle) -> None:
            line = {"pod": cycle.pod.key, "node": cycle.choose(), "nodes": explain_nodes(cycle)}
            sys.stdout.buffer.write(encode(line) + b"\n")

    scenario = read_scenario(paths, namespace, brokers, cluster, config_paths)
    services = [Witnessed if service is Scheduler else service for service in SERVICES]
    Replay(scenario.config, services, StandIns).run(scenario.instants, scenario.time_of(at, "--at"))
