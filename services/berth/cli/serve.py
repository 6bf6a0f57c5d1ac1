"""`berth serve`."""

import asyncio
import gc
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import click

from berth.cli.options import config_option
from berth.cli.progress import progress_of
from berth.cli.scenario import Scenario, read_scenario, scenario_options
from berth.cli.terminal import printable
from berth.history.projection import Projection
from berth.history.web import DEFAULT_PORT, serving
from berth.inputs.files import name_of
from berth.signals import on_signal


@dataclass
class _WholeLog:
    name: str
    projection: Projection
    loaded = ready = True
    lag = 0


@click.command()
@config_option
@click.option(
    "--port",
    metavar="N",
    type=click.IntRange(0, 65535),
    default=DEFAULT_PORT,
    show_default=True,
    help="With 0, any free port.",
)
@click.option("--host", metavar="ADDRESS", default="127.0.0.1", show_default=True, help="Where to listen.")
@scenario_options
def serve(
    paths: Sequence[str],
    namespace: str,
    brokers: str | None,
    cluster: str | None,
    config_paths: Sequence[str],
    port: int,
    host: str,
) -> None:
    """Show a log in the browser: its nodes, its pods, and why each is where it is.

    A journal is shown as recorded. Any other INPUT is replayed first, and so is a journal with --config.
    """
    scenario = read_scenario(paths, namespace, brokers, cluster, config_paths)
    projection = _projection_of(scenario, as_recorded=not config_paths)
    # The log stays for good, and scanning it for garbage would hold up an answer.
    gc.freeze()
    name = ", ".join(Path(name_of(path)).resolve().name for path in paths) or cluster or "the cluster"
    asyncio.run(_until_terminated(_WholeLog(printable(name), projection), host, port))


def _projection_of(scenario: Scenario, *, as_recorded: bool) -> Projection:
    journal = scenario.journal if as_recorded else None
    projection = Projection(replayed=journal is None)
    if journal:
        projection.begin(journal.cluster)
    with progress_of(projection.timeline.head):
        if journal:
            for record in journal.as_recorded():
                projection.observe(record, journal.fold(record))
        else:
            scenario.replay([projection.observe], projection.timeline.head).run(scenario.instants)
    return projection


async def _until_terminated(log: _WholeLog, host: str, port: int) -> None:
    stop = asyncio.Event()
    on_signal(stop.set)
    async with serving(log, host, port) as address:
        click.echo(address)
        await stop.wait()
