"""`berth produce`: input to Kafka."""

import asyncio
from contextlib import suppress
from itertools import chain, islice
from math import inf

import click

from berth.cli.options import broker_options, input_argument, namespace_option
from berth.cli.terminal import warn
from berth.inputs import read_instants
from berth.kafka.clients import Brokers
from berth.kafka.logs import log_to_stderr
from berth.kafka.produce import Feed
from berth.kafka.topics import Topics
from berth.signals import on_signal


@click.command()
@input_argument()
@broker_options()
@namespace_option
@click.option(
    "--speed",
    metavar="X",
    type=float,
    default=inf,
    help="Keep the input's timing, X times as fast. Without it, all is sent at once.",
)
@click.option("--follow", is_flag=True, help="Keep playing kubelets and controllers until interrupted.")
def produce(
    paths: tuple[str, ...], brokers: str, cluster: str, namespace: str, speed: float, follow: bool
) -> None:
    """Send events and manifests to a cluster's events topic."""
    if not speed > 0:
        raise click.BadParameter("it must be above zero", param_hint="--speed")
    log_to_stderr()
    kafka, topics = Brokers(brokers), Topics(cluster)
    feed = Feed(kafka, topics)
    instants = read_instants(paths, namespace, warn)
    # Most mistakes in a file are met here, before anything has been sent.
    first = list(islice(instants, 1))

    async def play() -> None:
        playing = asyncio.create_task(feed.play(chain(first, instants), speed, follow=follow))
        if not follow:
            await playing
            return
        on_signal(playing.cancel)
        with suppress(asyncio.CancelledError):
            await playing

    try:
        with kafka.runner() as runner:
            runner.run(play())
    finally:
        if feed.sent:
            click.echo(f"Sent {feed.sent:,} event{'s' * (feed.sent != 1)} to {topics.events}", err=True)
