"""`berth replay`."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import get_args

import click

from berth.admission.service import Sink
from berth.cli.journal_file import journal_sink
from berth.cli.options import TIME, Moment, config_option
from berth.cli.progress import progress_of
from berth.cli.scenario import read_scenario, scenario_options
from berth.cli.terminal import printable, warn
from berth.model.cluster import Cluster
from berth.model.codec import encode
from berth.model.records import Outcome, Record
from berth.model.state import Change
from berth.replay.summary import summary
from berth.replay.tally import Tally

_OUTCOMES = frozenset(get_args(Outcome))


@click.command()
@config_option
@click.option(
    "--until", type=TIME, help="Run to this RFC 3339 time, or this long from the start, such as 5m."
)
@click.option("--observe", is_flag=True, help="Make every decision advice that changes nothing.")
@click.option(
    "--reschedule", is_flag=True, help="Ignore recorded placements, but for DaemonSet and static pods."
)
@click.option(
    "--journal",
    metavar="OUT",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the journal here.",
)
@click.option(
    "-o", "--output", type=click.Choice(["jsonl"]), help="Print each decision instead of a summary."
)
@scenario_options
def replay(
    paths: Sequence[str],
    namespace: str,
    brokers: str | None,
    cluster: str | None,
    config_paths: Sequence[str],
    until: Moment | None,
    observe: bool,
    reschedule: bool,
    journal: Path | None,
    output: str | None,
) -> None:
    """Decide on recorded events, with no broker and no waiting.

    INPUT is files, folders or -, holding Kubernetes objects or watch events in JSON, JSON Lines or YAML, or a
    journal. With --brokers and --cluster instead, it is that cluster's journal.
    """
    if observe and reschedule:
        raise click.UsageError("Give --observe or --reschedule, but not both.")
    if str(journal) == "-":
        raise click.UsageError("--journal takes the name of a file.")

    state, tally = Cluster(), Tally()
    sinks: list[Sink] = []
    with progress_of(state), ExitStack() as stack:
        if journal:
            sinks.append(stack.enter_context(journal_sink(journal, [*paths, *config_paths])))
        sinks.append(stack.enter_context(_printing_outcomes()) if output else tally.observe)
        scenario = read_scenario(paths, namespace, brokers, cluster, config_paths)
        scenario = scenario.observed() if observe else scenario.rescheduled() if reschedule else scenario
        is_observing = "Bound" in scenario.config.settings.advisory
        agreement = _agreement(state, sinks) if is_observing and not output else ()
        scenario.replay(sinks, state).run(scenario.instants, scenario.time_of(until, "--until"))

    for source in state.syncs:
        warn(f"the sync from source {source!r} has not ended, so nothing was decided after it started")
    if not output:
        click.echo("\n".join(map(printable, [*summary(state, tally, scenario.start), *agreement])))


def _agreement(state: Cluster, sinks: list[Sink]) -> Iterator[str]:
    """Adds its sink. Read the lines once the replay has run."""
    from berth.explain.agreement import Agreement  # Few replays need it.

    agreement = Agreement(state)
    sinks.append(agreement.observe)
    return chain([""], agreement.lines())


@contextmanager
def _printing_outcomes() -> Iterator[Sink]:
    # Containers often set PYTHONUNBUFFERED, under which each line would cost a system call.
    with open(sys.stdout.fileno(), "wb", closefd=False) as out:

        def print_outcome(record: Record, _changes: Sequence[Change]) -> None:
            if type(record) in _OUTCOMES:
                out.write(encode(record) + b"\n")

        yield print_outcome
