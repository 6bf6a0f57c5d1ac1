"""`python -m tests.simulator`: many seeds, or one seed's journal."""

import sys
import traceback
from pathlib import Path

import click

from tests.simulator.simulation import Simulation


@click.command()
@click.option("--first", default=0, help="The first seed.")
@click.option("--seeds", default=10_000, help="How many to run.")
@click.option("--journal", type=click.Path(path_type=Path), help="Where to write the last seed's journal.")
def main(first, seeds, journal):
    failures = records = 0
    for seed in range(first, first + seeds):
        simulation = Simulation(seed)
        try:
            simulation.run()
        except Exception:
            failures += 1
            click.echo(f"seed {seed}: {traceback.format_exc(limit=-3)}")
        records += len(simulation.log.journal)
        if (seed + 1 - first) % 500 == 0:
            click.echo(f"up to seed {seed}: {failures} failed", err=True)
        if journal:
            journal.write_bytes(b"".join(line + b"\n" for line in simulation.log.lines))
    click.echo(f"{seeds:,} seeds, {records:,} records, {failures:,} failed")
    sys.exit(bool(failures))


main()
