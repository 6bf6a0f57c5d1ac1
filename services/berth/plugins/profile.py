"""Turns a profile of a `KubeSchedulerConfiguration` into the plugins that run at each extension point."""

from collections import Counter
from collections.abc import Iterable

import msgspec

from berth.model.codec import convert
from berth.model.config import ExtensionPoint, PluginChoice, PluginSet, ProfileConfig, SchedulerConfig
from berth.model.errors import BadInputError
from berth.model.resources import Amounts
from berth.model.state import PodInfo
from berth.plugins.interface import BuiltIn, Handle, Plugin
from berth.plugins.node_resources_fit import NodeResourcesFit
from berth.plugins.registry import DEFAULT_PLUGINS, WITHOUT_CODE, find_plugin
from berth.plugins.unmet_requirements import UnmetRequirements
from berth.plugins.volume_binding import VolumeBinding

METHODS_BY_POINT: dict[ExtensionPoint, tuple[str, ...]] = {
    "preEnqueue": ("pre_enqueue",),
    "queueSort": ("queue_sort",),
    "preFilter": ("pre_filter",),
    "filter": ("filter", "filter_node"),
    "postFilter": ("post_filter",),
    "score": ("score", "score_node"),
    "reserve": ("reserve", "unreserve"),
    "permit": ("permit",),
    "preBind": ("pre_bind",),
    "postBind": ("post_bind",),
}


class Profile:
    def __init__(self, config: ProfileConfig, handle: Handle) -> None:
        self.name = config.scheduler_name
        self.plugins: dict[str, Plugin] = {UnmetRequirements.name: UnmetRequirements(None, handle)}
        self._config, self._handle = config, handle
        _refuse_repeats(each.name for each in config.plugin_config)
        for point, chosen in config.plugins.items():
            _refuse_repeats(choice.name for choice in chosen.enabled)
            for choice in chosen.enabled:
                self._check_choice(choice.name, point)
        for each in config.plugin_config:
            if each.name not in WITHOUT_CODE:
                self._plugin(each.name)

        self.pre_enqueue = self._at("preEnqueue")
        self.pre_filter = [self.plugins[UnmetRequirements.name], *self._at("preFilter")]
        self.filter = self._at("filter")
        self.post_filter = self._at("postFilter")
        self.score = [(self._plugin(choice.name), choice.weight or 1) for choice in self._choices("score")]
        self.reserve = self._at("reserve")
        self.permit = self._at("permit")
        self.pre_bind = self._at("preBind")
        self.post_bind = self._at("postBind")
        sorters = self._at("queueSort")
        if len(sorters) != 1:
            raise BadInputError(f"exactly one queueSort plugin must be enabled, not {len(sorters)}")
        self.queue_sort = sorters[0]
        self.fit = next((each for each in self.filter if isinstance(each, NodeResourcesFit)), None)
        self.volume_binding = next((each for each in self.filter if isinstance(each, VolumeBinding)), None)

    def checked_requests(self, pod: PodInfo) -> Amounts:
        """What a node must have room for."""
        return self.fit.checked_requests(pod) if self.fit else {}

    def _at(self, point: ExtensionPoint) -> list[Plugin]:
        return [self._plugin(choice.name) for choice in self._choices(point)]

    def _choices(self, point: ExtensionPoint) -> list[PluginChoice]:
        """In kube-scheduler's order: those that override `multiPoint`, the rest of it, then the new ones."""
        chosen = self._config.plugins.get(point, PluginSet())
        inherited = _without(self._multi_point(), chosen.disabled)
        inherited_names = {choice.name for choice in inherited}
        ordered = [
            *(choice for choice in chosen.enabled if choice.name in inherited_names),
            *_without(inherited, chosen.enabled),
            *(choice for choice in chosen.enabled if choice.name not in inherited_names),
        ]
        return [
            choice
            for choice in ordered
            if choice.name not in WITHOUT_CODE and self._extends(choice.name, point)
        ]

    def _multi_point(self) -> list[PluginChoice]:
        chosen = self._config.plugins.get("multiPoint", PluginSet())
        defaults = [PluginChoice(plugin.name, weight) for plugin, weight in DEFAULT_PLUGINS.items()]
        merged = {choice.name: choice for choice in (*_without(defaults, chosen.disabled), *chosen.enabled)}
        return list(merged.values())

    def _extends(self, name: str, point: ExtensionPoint) -> bool:
        kind = type(self._plugin(name))
        return any(getattr(kind, method) is not getattr(Plugin, method) for method in METHODS_BY_POINT[point])

    def _check_choice(self, name: str, point: ExtensionPoint) -> None:
        """A built-in plugin may be named at a point that it has upstream and has no need of here."""
        if (
            name in WITHOUT_CODE
            or isinstance(self._plugin(name), BuiltIn)
            or point in ("multiPoint", "preScore")
        ):
            return
        if point not in METHODS_BY_POINT or not self._extends(name, point):
            raise BadInputError(f"plugin {name!r} does not extend {point}")

    def _plugin(self, name: str) -> Plugin:
        if name not in self.plugins:
            kind = find_plugin(name)
            written = next((each.args for each in self._config.plugin_config if each.name == name), {})
            fields = {field: value for field, value in written.items() if field not in ("apiVersion", "kind")}
            try:
                self.plugins[name] = kind(convert(fields, kind.Args), self._handle)
            except msgspec.ValidationError as error:
                raise BadInputError(f"the arguments of plugin {name!r}: {error}") from error
            except Exception as error:
                raise BadInputError(f"plugin {name!r} failed to start: {error!r}") from error
        return self.plugins[name]


def build_profiles(config: SchedulerConfig, handle: Handle) -> dict[str, Profile]:
    _refuse_repeats(profile.scheduler_name for profile in config.profiles)
    profiles = {}
    for each in config.profiles:
        try:
            profiles[each.scheduler_name] = Profile(each, handle)
        except BadInputError as error:
            raise BadInputError(f"profile {each.scheduler_name!r}: {error}") from error
    if len({(profile.queue_sort.name, repr(profile.queue_sort.args)) for profile in profiles.values()}) > 1:
        raise BadInputError(
            "profiles share one queue, so they must have the same queueSort plugin and arguments"
        )
    return profiles


def notices_about(config: SchedulerConfig) -> list[str]:
    reasons = WITHOUT_CODE | {
        "DefaultPreemption": "every node is a candidate",
        "VolumeBinding": "berth does not wait for volumes, or score their capacity",
    }
    return [
        f"the arguments of {each.name} have no effect: {reasons[each.name]}"
        for profile in config.profiles
        for each in profile.plugin_config
        if each.name in reasons
    ]


def _without(choices: list[PluginChoice], dropped: tuple[PluginChoice, ...]) -> list[PluginChoice]:
    names = {choice.name for choice in dropped}
    return [] if "*" in names else [choice for choice in choices if choice.name not in names]


def _refuse_repeats(names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise BadInputError(f"{name!r} is listed more than once")
