"""Arguments and options that several commands share."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any, TypeVar

import click
import msgspec

from berth.model.codec import Time
from berth.model.errors import BadInputError
from berth.model.timestamps import EARLIEST, LATEST, check_time

Command = TypeVar("Command", bound=Callable[..., Any])

# A time, or a duration from the start of the input.
Moment = datetime | timedelta

_SECONDS_BY_UNIT = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION_PART = r"(\d{1,12}(?:\.\d{1,9})?)(ms|s|m|h|d)"


class _MomentType(click.ParamType):
    name = "time"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Moment:
        if isinstance(value, Moment):
            return value
        if re.fullmatch(f"0|(?:{_DURATION_PART})+", value):
            parts = re.findall(_DURATION_PART, value)
            seconds = sum(float(number) * _SECONDS_BY_UNIT[unit] for number, unit in parts)
            return timedelta(seconds=min(seconds, (LATEST - EARLIEST).total_seconds()))
        try:
            time: datetime = msgspec.convert(value, Time)
        except ValueError:
            self.fail(f"{value!r} is not a time such as 2026-01-01T09:30:00Z, or a duration such as 1h30m")
        return time


TIME = _MomentType()


def time_of(moment: Moment, start: datetime, option: str) -> datetime:
    """The time that a `TIME` names, in input that begins at `start`."""
    time = start + moment if isinstance(moment, timedelta) else moment
    check_time(option, time)
    if time < start:
        raise BadInputError(
            f"`{option}`: {time.isoformat()} is before the input starts, at {start.isoformat()}"
        )
    return time


def _checked_namespace(_context: click.Context, _option: click.Parameter, name: str) -> str:
    if not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", name):
        raise click.BadParameter("a namespace is up to 63 lower-case letters, digits and hyphens")
    return name


def input_argument(*, required: bool = True) -> Callable[[Command], Command]:
    """Passes `paths`."""
    return click.argument(
        "paths", metavar="INPUT..." if required else "[INPUT]...", nargs=-1, required=required
    )


def config_option(command: Command) -> Command:
    """Passes `config_paths`."""
    return click.option(
        "--config",
        "config_paths",
        metavar="FILE",
        multiple=True,
        help="A KubeSchedulerConfiguration, DeschedulerPolicy or BerthConfiguration. May be repeated.",
    )(command)


def namespace_option(command: Command) -> Command:
    """Passes `namespace`."""
    return click.option(
        "-n",
        "--namespace",
        metavar="NAME",
        default="default",
        callback=_checked_namespace,
        help="The namespace of manifests that name none.",
    )(command)


def broker_options(*, required: bool = True) -> Callable[[Command], Command]:
    """Passes `brokers` and `cluster`."""
    brokers = click.option(
        "--brokers",
        metavar="HOST:PORT,...",
        envvar="BERTH_BROKERS",
        show_envvar=True,
        required=required,
        help="Kafka's bootstrap servers.",
    )
    cluster = click.option(
        "--cluster",
        metavar="NAME",
        envvar="BERTH_CLUSTER",
        show_envvar=True,
        required=required,
        help="The cluster, whose topics are berth.NAME.*.",
    )
    return lambda command: brokers(cluster(command))
