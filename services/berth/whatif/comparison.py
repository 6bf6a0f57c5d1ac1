"""Plays one log to every run in step, so that it is read once and never held whole."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from itertools import chain, islice

from berth.explain.answers import Gap
from berth.explain.gaps import absent_kind, gaps_in, is_absent
from berth.model.cluster import Cluster
from berth.model.config import Config
from berth.model.errors import BadInputError
from berth.model.events import Instant
from berth.whatif.additions import named
from berth.whatif.census import is_tied_to_its_node
from berth.whatif.outcomes import Comparison
from berth.whatif.partial import storage_gap, without_rules
from berth.whatif.run import Changes, Run
from berth.whatif.verdicts import Verdict
from berth.wording import some

BASELINE, SCENARIO = "baseline", "scenario"


def compare(
    instants: Iterator[Instant],
    baseline: Config,
    configs: Mapping[str, Config],
    changes: Changes,
    *,
    at: datetime | None = None,
    reschedule: bool = False,
) -> Comparison:
    """With no `at`, configs hold from the start, and the changes are made once the end has settled."""
    changes = replace(changes, add=list(named(changes.add)))
    first = list(islice(instants, 2))
    gap = storage_gap(first[0][1]) if len(first) == 1 else None
    if gap:
        baseline = without_rules(baseline, gap.unchecked)
        configs = {name: without_rules(config, gap.unchecked) for name, config in configs.items()}
    runs = [Run(BASELINE, baseline, baseline, Changes(), reschedule=reschedule)]
    for name, config in (configs or ({SCENARIO: baseline} if changes else {})).items():
        runs.append(Run(name, baseline if at else config, config, changes, reschedule=reschedule))
    _play(runs, chain(first, instants), at)

    end = max(run.cluster.time for run in runs)
    for run in runs:
        run.meter.read(end)
    verdicts = [Verdict(runs[0])]
    verdicts += [Verdict(run, verdicts[0]) for run in runs[1:]]
    outcomes = tuple(verdict.outcome() for verdict in verdicts)

    gaps = [
        *filter(None, [gap]),
        *gaps_in(runs[-1].cluster),
        *(gap for each in verdicts for gap in each.gaps),
    ]
    if changes.drain and is_absent(runs[-1].cluster, "PodDisruptionBudget"):
        gaps.append(absent_kind("PodDisruptionBudget", "so no budget held the drain back"))
    by_command: dict[str, Gap] = {}
    for each in gaps:
        by_command.setdefault(each.command, each)
    seconds = (end - (runs[0].meter.started_at or end)).total_seconds()
    notes = tuple(_kept_in_place(runs[0].cluster)) if configs and not reschedule else ()
    return Comparison(outcomes, seconds, tuple(by_command.values()), notes)


def _kept_in_place(cluster: Cluster) -> Iterator[str]:
    if kept := sum(
        bool(pod.pod.spec.node_name) and not is_tied_to_its_node(pod) for pod in cluster.pods.values()
    ):
        yield f"The input placed {some(kept, 'pod')}, whatever the config. --reschedule places them all anew."


def _play(runs: list[Run], instants: Iterator[Instant], at: datetime | None) -> None:
    forked = False
    for time, events in instants:
        if at and time > at and not forked:
            _fork(runs, at)
            forked = True
        for run in runs:
            run.play(time, events)
    if not forked:
        # Past the end of the input, every node that sends heartbeats would seem to have fallen silent.
        _fork(runs, None if at and at > runs[0].cluster.time and runs[0].cluster.heartbeats else at)
    for run in runs:
        run.run_out()


def _fork(runs: list[Run], at: datetime | None) -> None:
    for run in runs:
        if at is None:
            run.run_out()
        else:
            run.play(at, [])
        if run.cluster.syncs:
            raise BadInputError("a sync is under way at the fork, so only part of the cluster is known there")
        run.fork()
        if at is not None:
            run.play(at, [])
