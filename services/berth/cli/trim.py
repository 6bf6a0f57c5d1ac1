"""`berth trim`: deletes a journal's history."""

from datetime import UTC, datetime, timedelta

import click

from berth.cli.options import TIME, Moment, broker_options
from berth.kafka.clients import Brokers
from berth.kafka.logs import log_to_stderr
from berth.kafka.topics import Topics
from berth.kafka.trim import trim_journal


@click.command()
@broker_options()
@click.option(
    "--keep",
    type=TIME,
    required=True,
    help="The least history to keep: a duration such as 30d, or the time that it starts at.",
)
@click.option("--dry-run", is_flag=True, help="Check and report, but delete nothing.")
def trim(brokers: str, cluster: str, keep: Moment, dry_run: bool) -> None:
    """Delete old history for good, and make a snapshot the journal's start."""
    log_to_stderr()
    kafka, topics = Brokers(brokers), Topics(cluster)
    before = datetime.now(UTC) - keep if isinstance(keep, timedelta) else keep
    with kafka.runner() as runner:
        start = runner.run(trim_journal(kafka, topics, before, dry_run=dry_run))
    if start is None:
        click.echo(
            f"Nothing to trim: no sound snapshot is from before {before.isoformat(timespec='seconds')}."
        )
    else:
        click.echo(
            f"{topics.journal} {'would start' if dry_run else 'now starts'} with the snapshot "
            f"at seq {start.seq}, taken at {start.written_at.isoformat(timespec='seconds')}."
        )
        click.echo("berth verify cannot check a service that started before that, until it is restarted.")
