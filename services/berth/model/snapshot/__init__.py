"""A fold as bytes, and back. Folding on from a snapshot gives what folding from the start gives."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from berth.model.cluster import Cluster
from berth.model.snapshot.capturing import captured
from berth.model.snapshot.chunks import chunks_of, is_chunk, state_in
from berth.model.snapshot.restoring import restored

__all__ = ["dump", "load", "start_of"]

Numbered = tuple[int, bytes]


def dump(cluster: Cluster) -> list[bytes]:
    """JSON values that each fit in one Kafka message."""
    return chunks_of(captured(cluster))


def load(chunks: Sequence[bytes]) -> Cluster:
    """Raises `BrokenJournalError` unless these are all of one sound snapshot's chunks, in order."""
    return restored(state_in(chunks))


def start_of(journal: Iterable[Numbered]) -> tuple[Cluster, Iterator[Numbered]]:
    """The state that a journal starts from, and its records. A trimmed one opens with a snapshot."""
    lines, chunks = iter(journal), []
    for line in lines:
        if not is_chunk(line[1]):
            lines = chain([line], lines)
            break
        chunks.append(line[1])
    return load(chunks) if chunks else Cluster(), lines
