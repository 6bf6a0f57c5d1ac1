"""The settings of Kubernetes' node lifecycle controller, named after kube-controller-manager's flags."""

from typing import Annotated

import msgspec

from berth.model.codec import Schema
from berth.model.meta import Count

Seconds = Annotated[float, msgspec.Meta(ge=1, le=365 * 24 * 3600)]
NodesPerSecond = Annotated[float, msgspec.Meta(ge=0, le=1e6)]
# A fraction above one is never reached, which turns the rule off.
Fraction = Annotated[float, msgspec.Meta(ge=0, le=100)]


class LifecycleSettings(Schema, frozen=True, forbid_unknown_fields=True):
    node_monitor_grace_period_seconds: Seconds = 50.0
    node_startup_grace_period_seconds: Seconds = 60.0
    node_eviction_rate: NodesPerSecond = 0.1
    secondary_node_eviction_rate: NodesPerSecond = 0.01
    large_cluster_size_threshold: Count = 50
    unhealthy_zone_threshold: Fraction = 0.55
