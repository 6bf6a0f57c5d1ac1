"""`berth record`: a cluster's changes, as JSON Lines."""

import asyncio
import sys

import click

from berth.bridge import recording
from berth.bridge.options import chosen_kubeconfig, kubeconfig_options
from berth.cli.options import config_option
from berth.cli.terminal import notice, warn
from berth.inputs import read_config


@click.command()
@kubeconfig_options
@config_option
def record(config_paths: tuple[str, ...]) -> None:
    """Print a cluster's objects and then their changes, with times and without secrets, until interrupted.

    It only reads, and needs no broker. Of --config it takes the annotations to keep.
    """
    settings = read_config(config_paths, notice).settings.admission
    asyncio.run(recording.record(chosen_kubeconfig(), settings, sys.stdout.buffer, warn))
