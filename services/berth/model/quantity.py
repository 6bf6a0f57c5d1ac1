"""Kubernetes resource quantities, read exactly."""

import math
import re
from fractions import Fraction
from functools import lru_cache

_SYNTAX = re.compile(
    r"(?P<number>[+-]?(?:\d{1,40}(?:\.\d{0,40})?|\.\d{1,40}))"
    r"(?:[eE](?P<exponent>[+-]?\d{1,2})|(?P<suffix>[KMGTPE]i|[numkMGTPE])?)",
    re.ASCII,
)
# Kubernetes caps a quantity at what 64 bits hold.
_CAP = Fraction(2**63 - 1)
_SCALES = {
    "": Fraction(1),
    **{suffix: Fraction(1, 1000**power) for power, suffix in enumerate("mun", start=1)},
    **{suffix: Fraction(1000**power) for power, suffix in enumerate("kMGTPE", start=1)},
    **{f"{letter}i": Fraction(1024**power) for power, letter in enumerate("KMGTPE", start=1)},
}


class Quantity:
    """An amount such as `500m` or `1.5Gi`. `value` and `milli` round up, as Kubernetes does."""

    __slots__ = ("milli", "text", "value")

    def __init__(self, text: str) -> None:
        parts = _SYNTAX.fullmatch(text)
        if parts is None:
            raise ValueError(f"{text[:50]!r} is not a quantity such as 500m, 2 or 1.5Gi")
        scale = _SCALES[parts["suffix"] or ""] * Fraction(10) ** int(parts["exponent"] or 0)
        amount = Fraction(parts["number"]) * scale
        if amount < 0:
            raise ValueError(f"quantity {text!r} must not be negative")
        amount = min(amount, _CAP)
        self.text = text
        self.value = math.ceil(amount)
        self.milli = math.ceil(amount * 1000)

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
