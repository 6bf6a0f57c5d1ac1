"""Tells a file from `berth record` from other input."""

import msgspec

RECORDER = "berth/record"


class _Sourced(msgspec.Struct):
    source: str


def is_recorded(document: bytes) -> bool:
    try:
        return msgspec.json.decode(document, type=_Sourced).source == RECORDER
    except (ValueError, RecursionError):
        return False
