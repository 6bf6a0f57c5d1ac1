"""From a command's options to a replay that is ready to run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from typing import get_args

import click
from click.core import ParameterSource
from msgspec.structs import replace

from berth.admission.service import Sink
from berth.admission.terms import serving
from berth.bridge import WATCHED_SCHEDULERS
from berth.bridge.options import chosen_kubeconfig, kubeconfig_options, names_kubeconfig
from berth.cli.garbage import collect_garbage_rarely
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
    # Its decisions are advice because of where the input came from, and not because the user said so.
    advises_by_default: bool = False

    def observed(self) -> "Scenario":
        settings = replace(self.config.settings, advisory=get_args(AdvisoryType))
        config = replace(self.config, settings=settings)
        return Scenario(config, self.instants, self.start, advises_by_default=self.advises_by_default)

    def deciding(self) -> "Scenario":
        """Decisions take effect, also on a recording or on the journal of a bridged cluster."""
        if not self.advises_by_default:
            return self
        return Scenario(self.config.deciding(), self.instants, self.start, self.journal)

    def rescheduled(self) -> "Scenario":
        config = self.deciding().config
        return Scenario(config, without_placements(self.instants, config), self.start)

    def time_of(self, moment: Moment | None, option: str) -> datetime | None:
        return None if moment is None else time_of(moment, self.start, option)

    def replay(self, sinks: Sequence[Sink] = (), cluster: Cluster | None = None) -> Replay:
        """Every service, with the stand-ins. Nothing has been played yet."""
        return Replay(self.config, SERVICES, StandIns, sinks, cluster)


def scenario_options(command: Command) -> Command:
    """Passes what `read_scenario` takes, but for `config_paths`."""
    sources = broker_options(required=False)(kubeconfig_options(command))
    return input_argument(required=False)(namespace_option(sources))


def read_scenario(
    paths: Sequence[str],
    namespace: str,
    brokers: str | None,
    cluster: str | None,
    config_paths: Sequence[str],
) -> Scenario:
    """Without `config_paths`, a journal's own config holds."""
    collect_garbage_rarely()
    if "-" in paths and "-" in config_paths:
        raise click.UsageError("INPUT and --config cannot both be standard input.")
    config = read_config(config_paths, notice)
    from_cluster = _reads_kubeconfig(paths)
    source = _present(config) if from_cluster else _input(paths, namespace, brokers, cluster)
    if from_cluster or source.recorded:
        config = replace(config, scheduler=serving(config.scheduler, WATCHED_SCHEDULERS))
    if source.config and not config_paths:
        config = source.config
        check_config(config, "the journal's config", notice)
    if source.journal:
        return Scenario(config, source.instants, source.journal.start, source.journal, bool(config.terms))
    first = next(source.instants, (BEGINNING, []))
    scenario = Scenario(config, chain([first], source.instants), first[0], advises_by_default=source.recorded)
    return scenario.observed() if source.recorded else scenario


def _is_typed(*options: str) -> bool:
    return ParameterSource.COMMANDLINE in map(click.get_current_context().get_parameter_source, options)


def _reads_kubeconfig(paths: Sequence[str]) -> bool:
    """What is typed wins over the default of `kubectl berth`, and that over the environment's brokers."""
    other_input = bool(paths) or _is_typed("brokers", "cluster")
    if other_input and _is_typed("kubeconfig", "context"):
        raise click.UsageError("--kubeconfig and --context take the place of INPUT, --brokers and --cluster.")
    return names_kubeconfig() and not other_input


def _present(config: Config) -> Input:
    from berth.bridge.recording import present_of  # The Kubernetes client is slow to import.

    return Input(iter([present_of(chosen_kubeconfig(), config.settings.admission, warn)]))


def _input(paths: Sequence[str], namespace: str, brokers: str | None, cluster: str | None) -> Input:
    """Files win over brokers that only the environment names."""
    if paths:
        if _is_typed("brokers", "cluster"):
            raise click.UsageError("Give INPUT, or --brokers and --cluster, but not both.")
        return read_input(paths, namespace, warn)
    if not (brokers and cluster):
        raise click.UsageError("Give INPUT (files, folders or -), --kubeconfig, or --brokers and --cluster.")
    from berth.kafka import read_journal  # aiokafka is slow to import.

    return journal_input(f"the journal of {cluster}", read_journal(brokers, cluster), warn)
