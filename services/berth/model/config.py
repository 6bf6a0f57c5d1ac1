"""Settings, as admission journals them."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec.structs import replace

from berth.model.codec import Schema
from berth.model.descheduler_policy import DeschedulerPolicy
from berth.model.lifecycle_settings import LifecycleSettings
from berth.model.meta import Count, Name, Positive
from berth.model.pod import DEFAULT_SCHEDULER

ExtensionPoint = Literal[
    "multiPoint",
    "preEnqueue",
    "queueSort",
    "preFilter",
    "filter",
    "postFilter",
    "preScore",
    "score",
    "reserve",
    "permit",
    "preBind",
    "bind",
    "postBind",
]
AdvisoryType = Literal["Bound", "Nominated", "Evicted", "Tainted", "Untainted"]
Duty = Literal["scheduling", "taints", "evictions", "descheduling"]


class PluginChoice(Schema, frozen=True, forbid_unknown_fields=True):
    name: str
    weight: Count = 0


class PluginSet(Schema, frozen=True, forbid_unknown_fields=True):
    enabled: tuple[PluginChoice, ...] = ()
    disabled: tuple[PluginChoice, ...] = ()


class PluginConfig(Schema, frozen=True, forbid_unknown_fields=True):
    name: str
    args: dict[str, Any] = {}


class ProfileConfig(Schema, frozen=True, forbid_unknown_fields=True):
    scheduler_name: str = DEFAULT_SCHEDULER
    plugins: dict[ExtensionPoint, PluginSet] = {}
    plugin_config: tuple[PluginConfig, ...] = ()


class SchedulerConfig(Schema, frozen=True, forbid_unknown_fields=True):
    """The parts of a `KubeSchedulerConfiguration` that bear on decisions."""

    listed_profiles: tuple[ProfileConfig, ...] = msgspec.field(default=(), name="profiles")
    pod_initial_backoff_seconds: Positive = 1
    pod_max_backoff_seconds: Positive = 10

    def __post_init__(self) -> None:
        if self.pod_max_backoff_seconds < self.pod_initial_backoff_seconds:
            raise ValueError("podMaxBackoffSeconds is less than podInitialBackoffSeconds")

    @property
    def profiles(self) -> tuple[ProfileConfig, ...]:
        return self.listed_profiles or (ProfileConfig(),)


class AdmissionSettings(Schema, frozen=True, forbid_unknown_fields=True):
    default_tolerations: bool = True
    default_not_ready_toleration_seconds: Count = 300
    default_unreachable_toleration_seconds: Count = 300
    memory_pressure_toleration: bool = True
    keep_annotations: tuple[str, ...] = ()


class Settings(Schema, frozen=True, forbid_unknown_fields=True):
    """A `BerthConfiguration`."""

    admission: AdmissionSettings = AdmissionSettings()
    lifecycle: LifecycleSettings = LifecycleSettings()
    advisory: tuple[AdvisoryType, ...] = ()
    sweep_seconds: Count = 300
    descheduling_interval_seconds: Positive = 300
    pod_ready_seconds: Count = 10


class Terms(Schema, frozen=True):
    """Whose pods a bridge serves, and which decisions it carries out. The rest can only be advice."""

    scheduler_names: Annotated[tuple[Name, ...], msgspec.Meta(min_length=1, max_length=100)]
    carries_out: tuple[Duty, ...] = ()


_EVICTING: dict[str, Duty] = {"lifecycle": "evictions", "descheduler": "descheduling"}


class Config(Schema, frozen=True):
    scheduler: SchedulerConfig = SchedulerConfig()
    descheduler: DeschedulerPolicy | None = None
    settings: Settings = Settings()
    terms: Terms | None = None

    def deciding(self) -> "Config":
        """The same, but with no decision that is only advice."""
        return replace(self, settings=replace(self.settings, advisory=()), terms=None)

    def only_advises(self, decision: str, service: str) -> bool:
        if (
            self.terms
            and decision == "Evicted"
            and _EVICTING.get(service) not in (None, *self.terms.carries_out)
        ):
            return True
        return decision in self.settings.advisory
