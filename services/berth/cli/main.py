"""Finds the command, and turns its failures into exit codes."""

import errno
import os
import sys
from importlib import import_module
from typing import NoReturn

import click

from berth import __version__
from berth.cli.terminal import printable
from berth.model.errors import BadInputError, BrokenJournalError, UnreachableError

# A command's module is imported only when it runs, so none pays for another's libraries.
COMMANDS = {
    "replay": "berth.cli.replay:replay",
    "explain": "berth.cli.explain:explain",
    "whatif": "berth.cli.whatif:whatif",
    "verify": "berth.cli.verify:verify",
    "serve": "berth.cli.serve:serve",
    "run": "berth.cli.run:run",
    "produce": "berth.cli.produce:produce",
    "bridge": "berth.cli.bridge:bridge",
    "record": "berth.cli.record:record",
    "export": "berth.cli.export:export",
    "trim": "berth.cli.trim:trim",
}

BAD_INPUT = 2
UNREACHABLE = 3
# What a shell reports for a process that SIGINT or SIGPIPE ended.
INTERRUPTED = 130
PIPE_CLOSED = 141


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, _, name = COMMANDS[cmd_name].partition(":")
        command: click.Command = getattr(import_module(module), name)
        return command

    def invoke(self, ctx: click.Context) -> None:
        try:
            try:
                super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except (BadInputError, BrokenJournalError) as error:
            _fail(error, BAD_INPUT)
        except UnreachableError as error:
            _fail(error, UNREACHABLE)
        except KeyboardInterrupt:
            sys.exit(INTERRUPTED)
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            # Python flushes standard output once more as it exits, and would complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if error.errno == errno.EPIPE:
                sys.exit(PIPE_CLOSED)
            _fail(f"cannot write the output: {error.strerror}", BAD_INPUT)


def _fail(error: Exception | str, code: int) -> NoReturn:
    click.echo(f"error: {printable(str(error))}", err=True)
    sys.exit(code)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__, prog_name="berth", message="%(prog)s %(version)s")
def main() -> None:
    """A Kubernetes-compatible scheduler whose only state is a log."""
