"""The engine's array types. Amounts and scores are whole numbers held as doubles.

Doubles divide several times faster than integers, and `floor(a / b)` is exact while a + b < 2^53.
"""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Numbers = NDArray[np.float64]
Indexes = NDArray[np.intp]
# One row alone is an int, since NumPy is several times quicker with scalars than with arrays of one.
Rows = Any
Element = TypeVar("Element", bound=np.generic)

EVERY_ROW = slice(None)
EXACT_BELOW = 2**53


def resized(array: NDArray[Element], size: int) -> NDArray[Element]:
    """A copy that is cut short, or padded with zeros."""
    copy = np.zeros(size, array.dtype)
    copy[: len(array)] = array[:size]
    return copy


def tally(indexes: Indexes, size: int, weights: Numbers | None = None) -> Numbers:
    return np.bincount(indexes, weights, size).astype(np.float64, copy=False)
