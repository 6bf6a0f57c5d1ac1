"""Tunes the garbage collector for commands that hold a cluster."""

import gc


def collect_garbage_rarely() -> None:
    """A cluster is many long-lived objects, which the default pace would scan over and over."""
    gc.freeze()
    gc.set_threshold(200_000, 20, 20)
