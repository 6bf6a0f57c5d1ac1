"""`berth whatif`."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from berth.cli.options import TIME, Moment
from berth.cli.scenario import read_scenario, scenario_options
from berth.cli.terminal import notice, printable, warn
from berth.inputs import read_config, read_instants
from berth.model.codec import encode
from berth.whatif import Changes, compare
from berth.whatif.comparison import BASELINE
from berth.whatif.text import comparison_lines

CHECK_FAILED = 1


@click.command()
@click.option("--baseline-config", metavar="FILE", help="The baseline's config, and any run's up to --at.")
@click.option(
    "--config",
    "config_paths",
    metavar="FILE",
    multiple=True,
    help="A run under this config. May be repeated.",
)
@click.option("--reschedule", is_flag=True, help="Place every pod anew, but for DaemonSet and static pods.")
@click.option("--at", type=TIME, help="Fork at this RFC 3339 time, or this long from the start, such as 5m.")
@click.option("--drain", metavar="SELECTOR", multiple=True, help="Cordon these nodes, and evict their pods.")
@click.option("--fail", metavar="SELECTOR", multiple=True, help="Kill these nodes.")
@click.option("--add", metavar="FILE", multiple=True, help="Apply these nodes, workloads or other manifests.")
@click.option("--check", is_flag=True, help="Exit 1 if a workload ends worse off, or a drain blocks.")
@click.option("-o", "--output", type=click.Choice(["json"]), help="Print the comparison as JSON.")
@scenario_options
def whatif(
    paths: Sequence[str],
    namespace: str,
    brokers: str | None,
    cluster: str | None,
    baseline_config: str | None,
    config_paths: Sequence[str],
    reschedule: bool,
    at: Moment | None,
    drain: Sequence[str],
    fail: Sequence[str],
    add: Sequence[str],
    check: bool,
    output: str | None,
) -> None:
    """Fork a log or dump, change something, and compare the outcome with a baseline.

    A SELECTOR is a label selector as kubectl takes it, or a node's name. --drain, --fail and --add combine,
    may be repeated, and apply once for each --config.
    """
    if [*paths, *config_paths, *add, baseline_config].count("-") > 1:
        raise click.UsageError("Only one file can be standard input.")
    if check and not (config_paths or drain or fail or add):
        raise click.UsageError("--check needs something to check: --config, --drain, --fail or --add.")
    configs = {name: read_config([path], notice).deciding() for name, path in _named(config_paths).items()}
    added = [event for _, events in read_instants(add, namespace, warn) for event in events] if add else []
    scenario = read_scenario(paths, namespace, brokers, cluster, [baseline_config] if baseline_config else [])
    fork = scenario.time_of(at, "--at")
    decides_anew = reschedule or baseline_config or (config_paths and not at)
    if scenario.journal and not decides_anew:
        scenario.journal.skip_to(fork)

    changes = Changes(drain, fail, added)
    baseline = scenario.config.deciding()
    comparison = compare(scenario.instants, baseline, configs, changes, at=fork, reschedule=reschedule)
    if output:
        sys.stdout.buffer.write(encode(comparison) + b"\n")
    else:
        click.echo("\n".join(map(printable, comparison_lines(comparison, check=check))))
    if check and any(run.problems for run in comparison.runs):
        sys.exit(CHECK_FAILED)


def _named(paths: Sequence[str]) -> dict[str, str]:
    """By each file's own name, if that tells it from the others."""
    stems = [BASELINE, *(Path(path).stem for path in paths)]
    return {
        Path(path).stem if stems.count(Path(path).stem) == 1 else str(Path(path).absolute()): path
        for path in paths
    }
