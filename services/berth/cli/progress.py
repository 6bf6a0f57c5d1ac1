"""Tells of a long replay on standard error. It watches from a thread, so records pay nothing for it."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from berth.model.cluster import Cluster

FIRST_AFTER_SECONDS = 2.0
THEN_EVERY_SECONDS = 5.0


@contextmanager
def progress_of(cluster: Cluster) -> Iterator[None]:
    finished = threading.Event()

    def report() -> None:
        pause = FIRST_AFTER_SECONDS
        while not finished.wait(pause):
            sys.stderr.write(f"progress: {_state_of(cluster)}\n")
            pause = THEN_EVERY_SECONDS

    reporter = threading.Thread(target=report, daemon=True)
    reporter.start()
    try:
        yield
    finally:
        finished.set()
        reporter.join()


def _state_of(cluster: Cluster) -> str:
    if not cluster.seq:
        return "reading the input"
    sizes = f"{len(cluster.nodes):,} nodes, {len(cluster.pods):,} pods"
    return f"at {cluster.time:%Y-%m-%dT%H:%M:%SZ}, {cluster.seq:,} records, {sizes}"
