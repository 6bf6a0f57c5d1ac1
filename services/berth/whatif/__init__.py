"""Forks a log, changes something in each fork, and sets the outcomes beside a baseline."""

from berth.whatif.comparison import compare
from berth.whatif.outcomes import Comparison
from berth.whatif.run import Changes

__all__ = ["Changes", "Comparison", "compare"]
