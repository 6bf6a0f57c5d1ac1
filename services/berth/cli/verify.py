"""`berth verify`."""

import sys
from collections.abc import Iterable, Iterator

import click
from click.core import ParameterSource

from berth.cli.options import broker_options
from berth.cli.terminal import printable
from berth.inputs.files import documents_in, name_of
from berth.model.errors import BrokenJournalError
from berth.model.snapshot import Numbered
from berth.verify import Report
from berth.verify import verify as check

CHECK_FAILED = 1


@click.command()
@click.argument("path", metavar="[JOURNAL]", required=False)
@broker_options(required=False)
def verify(path: str | None, brokers: str | None, cluster: str | None) -> None:
    """Run every service again over a journal, and check each decision.

    JOURNAL is a file from `berth replay --journal` or `berth export`, or - for standard input.
    Exits 1 at the first decision that is altered, missing or out of order.
    """
    name, journal = _journal(path, brokers, cluster)
    try:
        report = check(journal)
    except BrokenJournalError as error:
        raise BrokenJournalError(f"{name}: {error}") from None
    if report.fault:
        click.echo(printable(f"FAILED at record {report.fault.seq}: {report.fault.problem}"))
        sys.exit(CHECK_FAILED)
    for line in _summary(report):
        click.echo(printable(line))


def _journal(path: str | None, brokers: str | None, cluster: str | None) -> tuple[str, Iterable[Numbered]]:
    if path is not None:
        origin_of = click.get_current_context().get_parameter_source
        if ParameterSource.COMMANDLINE in (origin_of("brokers"), origin_of("cluster")):
            raise click.UsageError("Give JOURNAL, or --brokers and --cluster, but not both.")
        return name_of(path), documents_in(path)
    if not (brokers and cluster):
        raise click.UsageError("Give JOURNAL (a file or -), or --brokers and --cluster.")
    from berth.kafka import read_journal  # aiokafka is slow to import.

    return f"the journal of {cluster}", enumerate(read_journal(brokers, cluster), start=1)


def _summary(report: Report) -> Iterator[str]:
    start = f" after the snapshot of record {report.first_seq - 1}" if report.first_seq > 1 else ""
    yield f"OK: {_counted(report.records, 'record')}{start}"
    yield f"  {_counted(report.proposals_rerun, 'proposal')} decided again, with no difference"
    yield f"  {_counted(report.bindings, 'binding')}, with no node overcommitted and no pod bound twice"
    if report.reservations_ended:
        outcomes = _counted(report.reservations_ended, "outcome")
        yield f"  {outcomes} of Permit and PreBind, each with a Reserved behind it"
    for each in report.unchecked:
        proposals = _counted(each.proposals, "proposal")
        yield f"unchecked: {proposals} in epoch {each.epoch} of {each.service}: {each.reason}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
