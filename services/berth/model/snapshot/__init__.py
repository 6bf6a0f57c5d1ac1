"""A fold as bytes, and back. Folding on from a snapshot gives what folding from the start gives."""

from collections.abc import Sequence

from berth.model.cluster import Cluster
from berth.model.snapshot.capturing import captured
from berth.model.snapshot.chunks import chunks_of, is_chunk, state_in
from berth.model.snapshot.restoring import restored

__all__ = ["dump", "is_chunk", "load"]


def dump(cluster: Cluster) -> list[bytes]:
    """JSON values that each fit in one Kafka message."""
    return chunks_of(captured(cluster))


def load(chunks: Sequence[bytes]) -> Cluster:
    """Raises `BrokenJournalError` unless these are all of one sound snapshot's chunks, in order."""
    return restored(state_in(chunks))
