"""A decoder's complaints in the user's terms. They name fields, and quote none that berth does not read."""

import re
from bisect import bisect_left
from typing import Any

import msgspec
from msgspec import Raw

from berth.model.codec import Schema, convert
from berth.model.errors import BadInputError

_MAX_PROBLEM_LENGTH = 200
_PLAINER = (
    (r"Expected `str` matching regex '\^\[\^.*", "a name cannot hold spaces, slashes or control characters"),
    (r"Expected `str` matching regex .*%.*", "Expected a number, or a percentage such as 25%"),
    (r"Expected `str[^`]*`, got `(?:int|float|bool)`", r"\g<0>; put it in quotes"),
    (r"Expected `(?:int|bool)[^`]*`, got `str`", r"\g<0>; write it without quotes"),
)
_SOME_KEY = "[...]"


class _Names(Schema, frozen=True):
    name: str | None = None
    namespace: str | None = None


class _Named(Schema, frozen=True):
    metadata: _Names = _Names()


def reason_of(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    if isinstance(error, UnicodeError):
        return "it is not UTF-8 text"
    if isinstance(error, BadInputError):
        return str(error)
    problem, _, field = str(error).replace("`$.", "`").partition(" - at ")
    problem = problem[:_MAX_PROBLEM_LENGTH]
    for pattern, plainer in _PLAINER:
        problem = re.sub(f"^{pattern}", plainer, problem)
    return f"{field}: {problem}" if field else problem


def described(kind: str, document: bytes | Raw) -> str:
    """As much of `Pod shop/web` as can be read."""
    try:
        names = msgspec.json.decode(document, type=_Named).metadata
    except ValueError:
        return kind
    key = "/".join(part[:253] for part in (names.namespace, names.name) if part)
    return f"{kind} {key}" if names.name else kind


def with_key_named(error: msgspec.ValidationError, document: Any, expected: type) -> str:
    """msgspec does not say which entry of a map is wrong, so find the first that draws the same complaint."""
    path, in_a_map, _ = str(error).rpartition(" - at `$")[2].partition(_SOME_KEY)
    if not in_a_map:
        return reason_of(error)
    entries = document
    for name, index in re.findall(r"\.(\w+)|\[(\d+)\]", path):
        entries = entries[name or int(index)]
    written = list(entries.items())

    def fails_up_to(last: int) -> bool:
        entries.clear()
        entries.update(written[: last + 1])
        try:
            convert(document, expected)
        except msgspec.ValidationError as again:
            return str(again) == str(error)
        return False

    key, _ = written[bisect_left(range(len(written) - 1), True, key=fails_up_to)]
    return reason_of(error).replace(_SOME_KEY, f"[{key[:317]}]", 1)
