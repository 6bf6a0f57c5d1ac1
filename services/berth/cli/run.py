"""`berth run`: the services, live."""

import re
from typing import get_args

import click
import structlog

from berth.cli.garbage import collect_garbage_rarely
from berth.cli.options import broker_options, config_option
from berth.inputs import read_config
from berth.kafka.admitting import Admitter
from berth.kafka.clients import Brokers
from berth.kafka.deciding import Decider
from berth.kafka.logs import log_to_stderr
from berth.kafka.process import run_workers
from berth.kafka.topics import Topics
from berth.kafka.worker import Worker
from berth.model.records import ServiceName

SERVICE_NAMES: tuple[ServiceName, ...] = get_args(ServiceName)


@click.command()
@click.argument(
    "names",
    metavar="SERVICE...",
    nargs=-1,
    required=True,
    type=click.Choice([*SERVICE_NAMES, "all", "history"]),
)
@broker_options()
@config_option
@click.option(
    "--input", "inputs", metavar="TOPIC", multiple=True, help="Another topic of events. May be repeated."
)
@click.option(
    "--port", metavar="N", type=click.IntRange(1, 65535), help="Serve /healthz, /readyz and /metrics."
)
@click.option(
    "--host", metavar="ADDRESS", default="127.0.0.1", show_default=True, help="Where to serve them."
)
@click.option(
    "--snapshot-every",
    "snapshot_megabytes",
    metavar="MB",
    type=click.IntRange(min=1),
    default=32,
    show_default=True,
    help="How much journal admission writes between snapshots.",
)
def run(
    names: tuple[str, ...],
    brokers: str,
    cluster: str,
    config_paths: tuple[str, ...],
    inputs: tuple[str, ...],
    port: int | None,
    host: str,
    snapshot_megabytes: int,
) -> None:
    """Run services against Kafka: admission, scheduler, hints, lifecycle, descheduler or all.

    --cluster may name several clusters, with commas between them.

    history, which serves the web page on --port (8642 by default), runs alone and for one cluster.
    """
    log_to_stderr()
    collect_garbage_rarely()
    log = structlog.get_logger()
    kafka = Brokers(brokers)
    clusters = [Topics(name) for name in dict.fromkeys(map(str.strip, cluster.split(",")))]
    if "history" in names:
        if len({*names}) > 1 or len(clusters) > 1:
            raise click.UsageError("history needs a process of its own, for a single --cluster")
        from berth.history.app import run_history  # Faust is slow to import.

        run_history(kafka, clusters[0], host, port)
        return
    chosen = set(SERVICE_NAMES if "all" in names else names)

    workers: list[Worker] = []
    if "admission" in chosen:
        _check_inputs(inputs, clusters)
        config = read_config(config_paths, log.warning)
        workers += [Admitter(kafka, each, config, inputs, snapshot_megabytes * 10**6) for each in clusters]
    elif config_paths or inputs:
        log.warning("only admission reads --config and --input; the other services follow its journal")
    if chosen - {"admission"}:
        from berth.roster import SERVICES  # They bring NumPy, which admission does without.

        workers += [
            Decider(kind, kafka, each) for kind in SERVICES if kind.name in chosen for each in clusters
        ]

    with kafka.runner() as runner:
        runner.run(run_workers(kafka, workers, host, port))


def _check_inputs(inputs: tuple[str, ...], clusters: list[Topics]) -> None:
    if inputs and len(clusters) > 1:
        raise click.UsageError("--input needs a single --cluster, or all would be fed the same events")
    for topic in inputs:
        if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", topic):
            raise click.UsageError(f"--input: {topic!r} cannot name a topic")
        if topic in clusters[0].all and topic != clusters[0].events:
            raise click.UsageError(f"--input: berth itself writes {topic}")
