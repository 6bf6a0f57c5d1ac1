"""Kubernetes resource quantities, read exactly."""

import re
from functools import lru_cache

_SYNTAX = re.compile(
    r"(?P<number>[+-]?(?:\d{1,40}(?:\.\d{0,40})?|\.\d{1,40}))"
    r"(?:[eE](?P<exponent>[+-]?\d{1,2})|(?P<suffix>[KMGTPE]i|[numkMGTPE])?)",
    re.ASCII,
)
# Kubernetes caps a quantity at what 64 bits hold.
_CAP = 2**63 - 1
# Each suffix as a power of ten and a power of two.
_SCALES = {
    "": (0, 0),
    **{suffix: (-3 * power, 0) for power, suffix in enumerate("mun", start=1)},
    **{suffix: (3 * power, 0) for power, suffix in enumerate("kMGTPE", start=1)},
    **{f"{letter}i": (0, 10 * power) for power, letter in enumerate("KMGTPE", start=1)},
}


class Quantity:
    """An amount such as `500m` or `1.5Gi`. `value` and `milli` round up, as Kubernetes does."""

    __slots__ = ("milli", "text", "value")

    def __init__(self, text: str) -> None:
        parts = _SYNTAX.fullmatch(text)
        if parts is None:
            raise ValueError(f"{text[:50]!r} is not a quantity such as 500m, 2 or 1.5Gi")
        tens, twos = _SCALES[parts["suffix"] or ""]
        whole, _, fraction = parts["number"].partition(".")
        tens += int(parts["exponent"] or 0) - len(fraction)
        numerator: int = (int(whole + fraction) << twos) * 10 ** max(tens, 0)
        denominator: int = 10 ** max(-tens, 0)
        if numerator < 0:
            raise ValueError(f"quantity {text!r} must not be negative")
        numerator = min(numerator, _CAP * denominator)
        self.text = text
        self.value = -(-numerator // denominator)
        self.milli = -(-1000 * numerator // denominator)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Quantity) and self.milli == other.milli

    def __hash__(self) -> int:
        return hash(self.milli)

    def __repr__(self) -> str:
        return f"Quantity({self.text!r})"


@lru_cache(maxsize=16384, typed=True)
def quantity(written: str | float) -> Quantity:
    """Read a quantity written as text or as a number."""
    return Quantity(str(written).strip())


def amount_of(resource: str, written: Quantity) -> int:
    """The scheduler counts CPU in thousandths and everything else in whole units."""
    return written.milli if resource == "cpu" else written.value
