"""Turns a `DeschedulerPolicy` into strategies, and runs them as one cycle."""

from datetime import datetime
from typing import Any, TypeVar

import msgspec

from berth.descheduler.cycle import Cycle, Turn
from berth.descheduler.evictor import DefaultEvictor, Evictor
from berth.descheduler.node_selector import parse_selector
from berth.descheduler.strategies import STRATEGIES
from berth.descheduler.strategy import Plugin, Strategy
from berth.model.cluster import Cluster
from berth.model.codec import convert
from berth.model.descheduler_policy import DeschedulerPolicy, DeschedulerProfile
from berth.model.errors import BadInputError
from berth.model.records import Evicted

AnyPlugin = TypeVar("AnyPlugin", bound=Plugin)

PLUGINS: dict[str, type[Plugin]] = {strategy.__name__: strategy for strategy in STRATEGIES}
PLUGINS[DefaultEvictor.__name__] = DefaultEvictor


class Policy:
    """Raises `BadInputError` if the policy cannot work."""

    def __init__(self, written: DeschedulerPolicy) -> None:
        self._written = written
        self._turns: list[tuple[DefaultEvictor, Strategy]] = []
        self.notices = [f"DeschedulerPolicy: {notice}" for notice in _idle_fields(written)]
        where = "DeschedulerPolicy"
        try:
            self._nodes = parse_selector(written.node_selector)
            for profile in written.profiles:
                where = f"DeschedulerPolicy profile {profile.name!r}"
                self.notices += [f"{where}: {notice}" for notice in self._add(profile)]
        except BadInputError as error:
            raise BadInputError(f"{where}: {error}") from error
        # Every profile deschedules before any balances.
        self._turns.sort(key=lambda turn: turn[1].point == "balance")

    def plan(self, cluster: Cluster, now: datetime) -> list[Evicted]:
        cycle = Cycle(cluster, self._written, self._nodes, now)
        for settings, strategy in self._turns:
            strategy.run(Turn(cycle, Evictor(settings, cycle), type(strategy).__name__))
        return cycle.evictions

    def _add(self, profile: DeschedulerProfile) -> list[str]:
        """Takes on the profile's strategies, and returns its notices."""
        # The first entry for a plugin counts. Each is checked, even if its plugin is not enabled.
        arguments = {each.name: each.args for each in reversed(profile.plugin_config)}
        for each in profile.plugin_config:
            _configured(_named(each.name), each.args)
        evictor = _configured(DefaultEvictor, arguments.get(DefaultEvictor.__name__, {}))
        notices = evictor.notices()
        for point, names in profile.plugins.items():
            if names.disabled:
                notices.append(f"`{point}.disabled` has no effect, since only what is enabled runs")
            for name in dict.fromkeys(names.enabled):
                plugin = _configured(_named(name), arguments.get(name, {}))
                if isinstance(plugin, Strategy) and point == plugin.point:
                    self._turns.append((evictor, plugin))
                    notices += plugin.notices()
                elif isinstance(plugin, Strategy):
                    raise BadInputError(f"{name} belongs under `{plugin.point}`, not `{point}`")
                elif not point.lower().endswith("filter"):
                    raise BadInputError(f"{name} belongs under `filter`, not `{point}`")
        return notices


def _named(name: str) -> type[Plugin]:
    if name not in PLUGINS:
        raise BadInputError(f"unknown plugin {name!r}; the plugins are {', '.join(sorted(PLUGINS))}")
    return PLUGINS[name]


def _configured(plugin: type[AnyPlugin], args: dict[str, Any]) -> AnyPlugin:
    try:
        return convert({name: args[name] for name in args if name not in ("apiVersion", "kind")}, plugin)
    except msgspec.ValidationError as error:
        raise BadInputError(f"the args of {plugin.__name__}: {error}") from error


def _idle_fields(policy: DeschedulerPolicy) -> list[str]:
    notices = []
    if policy.eviction_failure_event_notification:
        notices.append("`evictionFailureEventNotification` has no effect; refusals are in the journal")
    if policy.grace_period_seconds is not None:
        notices.append("`gracePeriodSeconds` has no effect; each pod keeps its own grace period")
    if policy.metrics_providers or (policy.metrics_collector and policy.metrics_collector.enabled):
        notices.append("`metricsProviders` and `metricsCollector` have no effect; berth reads no metrics")
    return notices
