"""`berth explain`."""

import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from difflib import get_close_matches

import click
from msgspec.structs import asdict

from berth.admission.service import Sink
from berth.cli.options import TIME, Moment, config_option
from berth.cli.progress import progress_of
from berth.cli.scenario import Scenario, read_scenario, scenario_options
from berth.cli.terminal import printable, warn
from berth.explain.bench import Bench
from berth.explain.biography import Biography, PodReport
from berth.explain.pending import pending_lines
from berth.explain.rereading import Attempt, Rereader
from berth.explain.text import report_lines
from berth.inputs.journal import Journal
from berth.model.cluster import Cluster
from berth.model.codec import encode
from berth.model.errors import BadInputError
from berth.model.state import PodInfo
from berth.plugins.cycle import Cycle
from berth.plugins.explanation import explain_nodes
from berth.replay.shell import Replay
from berth.roster import SERVICES
from berth.scheduler import Scheduler
from berth.standins import StandIns

# Comparing names is slow, and past this many a near match says little.
_MAX_NAMES_COMPARED = 5000


@click.command()
@config_option
@click.option("--pod", metavar="NS/NAME", help="The pod to explain. A bare name is in --namespace.")
@click.option("--at", type=TIME, help="Stop at this RFC 3339 time, or this long from the start, such as 5m.")
@click.option(
    "-o",
    "--output",
    type=click.Choice(["jsonl"]),
    help="Print the pod's explanation as JSON, or without --pod a line for every scheduling attempt.",
)
@scenario_options
def explain(
    paths: Sequence[str],
    namespace: str,
    brokers: str | None,
    cluster: str | None,
    config_paths: Sequence[str],
    pod: str | None,
    at: Moment | None,
    output: str | None,
) -> None:
    """Tell why a pod is where it is, or is pending. Without --pod, go through the pending pods.

    A journal's decisions are shown as they were recorded, unless --config has them made anew. On any other
    INPUT, berth decides what is left pending, and marks that as simulated.
    """
    scenario = read_scenario(paths, namespace, brokers, cluster, config_paths)
    until = scenario.time_of(at, "--at")
    journal = None if config_paths else scenario.journal
    if pod is None and output:
        _print_attempts(scenario, journal, until)
        return

    state = journal.cluster if journal else Cluster()
    with progress_of(state):
        if pod is None:
            lines: Iterable[str] = list(_overview(scenario, journal, state, until))
        else:
            report = _report(scenario, journal, state, pod if "/" in pod else f"{namespace}/{pod}", until)
            lines = report_lines(report)
    for source in state.syncs:
        warn(f"the sync from source {source!r} has not ended, so this is only part of the cluster")
    if output:
        fields = asdict(report)
        _print_json(asdict(fields.pop("explanation")) | fields)
    else:
        click.echo("\n".join(map(printable, lines)))


def _report(
    scenario: Scenario, journal: Journal | None, state: Cluster, key: str, until: datetime | None
) -> PodReport:
    bench = Bench(state)
    biography = Biography(bench, key, replayed=journal is None)
    if journal:
        Rereader(bench, journal.fold, biography.at_basis, biography.observe).read(
            journal.as_recorded(), until
        )
    else:
        sinks: list[Sink] = [lambda _, changes: bench.observe(changes), biography.observe]
        scenario.replay(sinks, state).run(scenario.instants, until)
    if biography.latest is None:
        when = f" up to {until:%Y-%m-%dT%H:%M:%SZ}" if until else ""
        raise BadInputError(f"there is no pod {key} in the input{when}{_suggestion(key, state)}")
    return biography.report()


def _suggestion(key: str, state: Cluster) -> str:
    name = key.rpartition("/")[2]
    alike = [other for other in state.pods if other.endswith(f"/{name}")]
    alike = alike or [other for other in state.pods if other.partition("/")[2].startswith(name)]
    if not alike and len(state.pods) <= _MAX_NAMES_COMPARED:
        alike = get_close_matches(key, list(state.pods), cutoff=0.8)
    return f"; did you mean {' or '.join(alike[:3])}?" if alike else ""


def _overview(
    scenario: Scenario, journal: Journal | None, state: Cluster, until: datetime | None
) -> Iterable[str]:
    if journal:
        journal.fold_to(until)
        return pending_lines(state, [])
    scenario.replay((), state).run(scenario.instants, until)
    bound = [key for key, pod in state.pods.items() if pod.bound_seq and not pod.pod.spec.node_name]
    return pending_lines(state, bound)


def _print_attempts(scenario: Scenario, journal: Journal | None, until: datetime | None) -> None:
    def print_attempt(cycle: Cycle, node: str | None) -> None:
        _print_json({"pod": cycle.pod.key, "node": node, "nodes": explain_nodes(cycle)})

    class Witnessed(Scheduler):
        def witness(self, cycle: Cycle) -> None:
            print_attempt(cycle, cycle.choose())

    def recompute(attempt: Attempt, pod: PodInfo) -> None:
        print_attempt(bench.strict_cycle(pod), getattr(attempt, "node", None))

    if journal:
        bench = Bench(journal.cluster)
        Rereader(bench, journal.fold, recompute).read(journal.as_recorded(), until)
    else:
        services = [Witnessed if service is Scheduler else service for service in SERVICES]
        Replay(scenario.config, services, StandIns).run(scenario.instants, until)


def _print_json(value: object) -> None:
    sys.stdout.buffer.write(encode(value) + b"\n")
