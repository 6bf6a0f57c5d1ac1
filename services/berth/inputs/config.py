"""Reads `--config`: Kubernetes' own documents as users have them, and berth's settings."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import msgspec

from berth.inputs.files import documents_in, files_in, name_of
from berth.model.codec import convert
from berth.model.complaints import reason_of
from berth.model.config import Config, SchedulerConfig, Settings
from berth.model.descheduler_policy import DeschedulerPolicy
from berth.model.errors import BadInputError


class _Part(NamedTuple):
    api_version: str
    field: str
    schema: type


_PARTS = {
    "KubeSchedulerConfiguration": _Part("kubescheduler.config.k8s.io/v1", "scheduler", SchedulerConfig),
    "DeschedulerPolicy": _Part("descheduler/v1alpha2", "descheduler", DeschedulerPolicy),
    "BerthConfiguration": _Part("berth/v1", "settings", Settings),
}

_SAMPLING = "percentageOfNodesToScore"
_WHY_IGNORED = {
    "clientConnection": "the scheduler reads the journal, not the API server",
    "delayCacheUntilActive": "the scheduler reads the journal, not the API server",
    "enableContentionProfiling": "there is no profiling endpoint",
    "enableProfiling": "there is no profiling endpoint",
    "extenders": "extenders are not called, so decisions may differ from your cluster's",
    "leaderElection": "replicas take over through Kafka",
    "parallelism": "all nodes are weighed in one pass",
    _SAMPLING: "every node is scored",
}


def read_config(paths: Sequence[str], notice: Callable[[str], None]) -> Config:
    """At most one document of each kind, in any number of files. `notice` hears of idle settings."""
    parts: dict[str, Any] = {}
    files = files_in(paths)
    for path in files:
        before = len(parts)
        for line, document in documents_in(path):
            try:
                ignored = _add_part(parts, msgspec.json.decode(document, type=dict[str, Any]))
            except (ValueError, RecursionError) as error:
                raise BadInputError(f"{name_of(path)}: line {line}: {reason_of(error)}") from None
            for field in ignored:
                notice(f"{name_of(path)}: `{field}` has no effect: {_WHY_IGNORED[field]}")
        if len(parts) == before:
            raise BadInputError(f"{name_of(path)}: there is no config in this file")
    config = Config(**parts)
    if files:
        check_config(config, ", ".join(map(name_of, files)), notice)
    return config


def check_config(config: Config, origin: str, notice: Callable[[str], None]) -> None:
    from berth.roster import SERVICES  # The services bring NumPy, which reading input does not need.

    try:
        for service in SERVICES:
            for remark in service.check(config):
                notice(f"{origin}: {remark}")
    except BadInputError as error:
        raise BadInputError(f"{origin}: {error}") from None


def _add_part(parts: dict[str, Any], document: dict[str, Any]) -> list[str]:
    """Returns the fields that it ignored."""
    kind, api_version = str(document.pop("kind", None)), document.pop("apiVersion", None)
    part = _PARTS.get(kind)
    if part is None:
        advice = "; pass the document inside the ConfigMap" if kind == "ConfigMap" else ""
        raise BadInputError(f"`kind` must be one of {', '.join(_PARTS)}{advice}")
    if api_version != part.api_version:
        raise BadInputError(f"{kind}: `apiVersion` must be {part.api_version}")
    if part.field in parts:
        raise BadInputError(f"a second {kind}; give only one")
    ignored = _drop_ignored(document) if part.schema is SchedulerConfig else []
    try:
        parts[part.field] = convert(document, part.schema)
    except msgspec.ValidationError as error:
        raise BadInputError(f"{kind}: {reason_of(error)}") from None
    return ignored


def _drop_ignored(document: dict[str, Any]) -> list[str]:
    """They stay out of the journal, since some name credentials."""
    ignored = [field for field in _WHY_IGNORED if document.pop(field, None) not in (None, [], {})]
    profiles = document.get("profiles")
    for profile in profiles if isinstance(profiles, list) else ():
        if isinstance(profile, dict) and profile.pop(_SAMPLING, None) is not None:
            ignored.append(_SAMPLING)
    return list(dict.fromkeys(ignored))
