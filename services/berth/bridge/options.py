"""`--kubeconfig` and `--context`. Commands get them from `chosen_kubeconfig`, and not as parameters."""

from typing import TYPE_CHECKING

import click

from berth.cli.options import Command

if TYPE_CHECKING:
    from berth.bridge.kubeconfig import Kubeconfig

# As a value of --kubeconfig: wherever kubectl would look.
CURRENT = ""


def kubeconfig_options(command: Command) -> Command:
    def keep(context: click.Context, option: click.Parameter, value: str | None) -> None:
        context.meta[f"berth.{option.name}"] = value

    for name, metavar, text in (
        ("--context", "NAME", "Another context than the kubeconfig's current one."),
        ("--kubeconfig", "FILE", "The cluster to read, and the credentials for it."),
    ):
        option = click.option(
            name, metavar=metavar, help=text, is_eager=True, expose_value=False, callback=keep
        )
        command = option(command)
    return command


def names_kubeconfig() -> bool:
    return any(value is not None for value in _given())


def chosen_kubeconfig() -> "Kubeconfig":
    from berth.bridge.kubeconfig import find_kubeconfig  # PyYAML is slow to import.

    return find_kubeconfig(*_given())


def _given() -> tuple[str | None, str | None]:
    meta = click.get_current_context().meta
    return meta.get("berth.kubeconfig"), meta.get("berth.context")
