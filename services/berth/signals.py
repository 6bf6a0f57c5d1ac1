"""How a process ends when it is told to."""

import asyncio
import os
import signal
import threading
from collections.abc import Callable


def on_signal(stop: Callable[[], object]) -> None:
    """For SIGTERM and SIGINT, in place of whatever was to happen before."""
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop)


def exit_on_signal() -> None:
    """While there is nothing to drain. A container's first process would ignore a signal with no handler."""
    on_signal(lambda: os._exit(0))


def exit_within(seconds: float, code: int = 0) -> None:
    """A thread cannot be cancelled, and Python waits for each: a lookup in DNS, a plan or a plugin's call."""
    deadline = threading.Timer(seconds, os._exit, [code])
    deadline.daemon = True
    deadline.start()
