"""A `DeschedulerPolicy` (`descheduler/v1alpha2`). Each plugin reads its own `args`."""

from typing import Any, Literal

from berth.model.codec import Schema
from berth.model.meta import Count

DeschedulingPoint = Literal[
    "presort", "sort", "deschedule", "balance", "filter", "preEvictionFilter", "preevictionfilter"
]


class PluginArguments(Schema, frozen=True, forbid_unknown_fields=True):
    name: str
    args: dict[str, Any] = {}


class PluginNames(Schema, frozen=True, forbid_unknown_fields=True):
    enabled: tuple[str, ...] = ()
    disabled: tuple[str, ...] = ()


class DeschedulerProfile(Schema, frozen=True, forbid_unknown_fields=True):
    name: str = ""
    plugin_config: tuple[PluginArguments, ...] = ()
    plugins: dict[DeschedulingPoint, PluginNames] = {}


class MetricsCollector(Schema, frozen=True):
    enabled: bool = False


class MetricsProvider(Schema, frozen=True):
    """Its address and its secret's name are dropped, and so stay out of the journal."""

    source: str = ""


class DeschedulerPolicy(Schema, frozen=True, forbid_unknown_fields=True):
    """`dry_run` is berth's own field. It takes the place of the descheduler's `--dry-run`."""

    profiles: tuple[DeschedulerProfile, ...] = ()
    node_selector: str = ""
    max_no_of_pods_to_evict_per_node: Count | None = None
    max_no_of_pods_to_evict_per_namespace: Count | None = None
    max_no_of_pods_to_evict_total: Count | None = None
    dry_run: bool = False

    # Accepted, so that a policy loads unchanged, and reported as having no effect.
    eviction_failure_event_notification: bool = False
    grace_period_seconds: Count | None = None
    metrics_collector: MetricsCollector | None = None
    metrics_providers: tuple[MetricsProvider, ...] = ()
