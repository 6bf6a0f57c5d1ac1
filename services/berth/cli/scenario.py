"""From a command's options to a replay that is ready to run."""

import gc
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from typing import get_args

import click
from click.core import ParameterSource
from msgspec.structs import replace

from berth.admission.service import Sink
from berth.cli.options import Command, Moment, broker_options, input_argument, namespace_option, time_of
from berth.cli.terminal import notice, warn
from berth.inputs import Input, journal_input, read_config, read_input
from berth.inputs.config import check_config
from berth.inputs.journal import Journal
from berth.model.cluster import Cluster
from berth.model.config import AdvisoryType, Config
from berth.model.events import Instant
from berth.model.records import BEGINNING
from berth.replay.rescheduling import without_placements
from berth.replay.shell import Replay
from berth.roster import SERVICES
from berth.standins import StandIns


@dataclass(frozen=True)
class Scenario:
    """The instants can be played only once."""

    config: Config
    instants: Iterator[Instant]
    start: datetime
    journal: Journal | None = None

    def observed(self) -> "Scenario":
        settings = replace(self.config.settings, advisory=get_args(AdvisoryType))
        return Scenario(replace(self.config, settings=settings), self.instants, self.start)

    def rescheduled(self) -> "Scenario":
        return Scenario(self.config, without_placements(self.instants, self.config), self.start)

    def time_of(self, moment: Moment | None, option: str) -> datetime | None:
        return None if moment is None else time_of(moment, self.start, option)

    def replay(self, sinks: Sequence[Sink] = (), cluster: Cluster | None = None) -> Replay:
        """Every service, with the stand-ins. Nothing has been played yet."""
        return Replay(self.config, SERVICES, StandIns, sinks, cluster)


def scenario_options(command: Command) -> Command:
    """Passes what `read_scenario` takes, but for `config_paths`."""
    return input_argument(required=False)(namespace_option(broker_options(required=False)(command)))


def read_scenario(
    paths: Sequence[str],
    namespace: str,
    brokers: str | None,
    cluster: str | None,
    config_paths: Sequence[str],
) -> Scenario:
    """Without `config_paths`, a journal's own config holds."""
    _collect_garbage_rarely()
    if "-" in paths and "-" in config_paths:
        raise click.UsageError("INPUT and --config cannot both be standard input.")
    config = read_config(config_paths, notice)
    source = _input(paths, namespace, brokers, cluster)
    if source.config and not config_paths:
        config = source.config
        check_config(config, "the journal's config", notice)
    if source.journal:
        return Scenario(config, source.instants, source.journal.start, source.journal)
    first = next(source.instants, (BEGINNING, []))
    return Scenario(config, chain([first], source.instants), first[0])


def _input(paths: Sequence[str], namespace: str, brokers: str | None, cluster: str | None) -> Input:
    """Files win over brokers that only the environment names."""
    if paths:
        origin_of = click.get_current_context().get_parameter_source
        if ParameterSource.COMMANDLINE in (origin_of("brokers"), origin_of("cluster")):
            raise click.UsageError("Give INPUT, or --brokers and --cluster, but not both.")
        return read_input(paths, namespace, warn)
    if not (brokers and cluster):
        raise click.UsageError("Give INPUT (files, folders or -), or --brokers and --cluster.")
    from berth.kafka import read_journal  # aiokafka is slow to import.

    return journal_input(f"the journal of {cluster}", read_journal(brokers, cluster), warn)


def _collect_garbage_rarely() -> None:
    """A cluster is many long-lived objects, which the default pace would scan over and over."""
    gc.freeze()
    gc.set_threshold(200_000, 20, 20)
