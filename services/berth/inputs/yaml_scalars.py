"""What an unquoted YAML scalar means to Kubernetes, whose reading is neither YAML 1.1's nor 1.2's."""

import math
import re

Scalar = str | int | float | bool | None

_WORDS: dict[str, bool | None] = {
    spelling: meaning
    for meaning, words in ((True, "y yes true on"), (False, "n no false off"), (None, "~ null"))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
} | {"": None}
_NUMBER_STARTS = frozenset("+-.0123456789")
_NUMBER = re.compile(
    r"[+-]?(?:(?P<octal>0[0-7]{1,22})|(?P<integer>0[xX][0-9a-fA-F]{1,16}|0[oO][0-7]{1,22}|0[bB][01]{1,64}"
    r"|[1-9]\d{0,19})|(?:\.\d+|\d+(?:\.\d*)?)(?:[eE][+-]?\d+)?)",
    re.ASCII,
)


def plain_scalar(text: str) -> Scalar:
    """Dates and `12:30` stay text. `129e6` and `3.0` are whole numbers, as kubectl sends them."""
    if text[:1] not in _NUMBER_STARTS:
        return _WORDS.get(text, text)
    number = _NUMBER.fullmatch(digits := text.replace("_", ""))
    if number is None:
        return text
    if number.lastgroup:
        return int(digits, 8 if number.lastgroup == "octal" else 0)
    value = float(digits)
    if math.isinf(value):
        return text
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def as_key(value: Scalar) -> str:
    return value if isinstance(value, str) else "null" if value is None else str(value).lower()
