"""`berth export`: the journal, as JSON Lines."""

import sys

import click

from berth.cli.options import broker_options
from berth.kafka import read_journal


@click.command()
@broker_options()
def export(brokers: str, cluster: str) -> None:
    """Print a cluster's journal as JSON Lines."""
    for value in read_journal(brokers, cluster):
        sys.stdout.buffer.write(value + b"\n")
