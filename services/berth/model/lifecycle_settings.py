"""The settings of Kubernetes' node lifecycle controller."""

from berth.model.codec import Schema


class LifecycleSettings(Schema, frozen=True, forbid_unknown_fields=True):
    node_monitor_grace_period_seconds: float = 50
