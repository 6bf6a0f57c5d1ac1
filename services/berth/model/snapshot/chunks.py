"""Cuts a snapshot into chunks, and proves that chunks make a whole one."""

import zlib
from collections.abc import Sequence
from hashlib import sha256

import msgspec

from berth.model.codec import decoder, encode
from berth.model.errors import BrokenJournalError
from berth.model.snapshot.stored import SNAPSHOT_FORMAT, Chunk, State

# Base64 makes this 800 kB, and a broker's default limit is 1 MB.
CHUNK_BYTES = 600_000


class _Heading(msgspec.Struct):
    """What chunks of every format begin with."""

    type: str
    format: int


def is_chunk(value: bytes) -> bool:
    try:
        return msgspec.json.decode(value, type=_Heading).type == "Snapshot"
    except (ValueError, RecursionError):
        return False


def chunks_of(state: State) -> list[bytes]:
    data = zlib.compress(encode(state), level=1)
    digest = sha256(data).hexdigest()
    pieces = [data[start : start + CHUNK_BYTES] for start in range(0, len(data), CHUNK_BYTES)]
    return [
        encode(Chunk(SNAPSHOT_FORMAT, state.seq, state.time, index, len(pieces), digest, piece))
        for index, piece in enumerate(pieces)
    ]


def state_in(values: Sequence[bytes]) -> State:
    try:
        chunks = [_read(value) for value in values]
        state: State = decoder(State)(zlib.decompress(_joined(chunks)))
    except (ValueError, RecursionError, zlib.error) as error:
        raise BrokenJournalError(f"the snapshot is damaged: {error}") from None
    if any((chunk.seq, chunk.time) != (state.seq, state.time) for chunk in chunks):
        raise BrokenJournalError(f"the snapshot of record {state.seq} is labelled as another's")
    return state


def _read(value: bytes) -> Chunk:
    if (written := msgspec.json.decode(value, type=_Heading).format) != SNAPSHOT_FORMAT:
        raise BrokenJournalError(f"the snapshot is in format {written}, which this release does not know")
    return msgspec.json.decode(value, type=Chunk)


def _joined(chunks: Sequence[Chunk]) -> bytes:
    if not chunks:
        raise BrokenJournalError("the snapshot has no chunks")
    first = chunks[0]
    if any((chunk.index, chunk.count) != (index, len(chunks)) for index, chunk in enumerate(chunks)):
        raise BrokenJournalError(
            f"the snapshot of record {first.seq} does not have its {first.count} chunks in order"
        )
    data = b"".join(chunk.data for chunk in chunks)
    if {chunk.sha256 for chunk in chunks} != {sha256(data).hexdigest()}:
        raise BrokenJournalError(f"the snapshot of record {first.seq} does not match its checksum")
    return data
