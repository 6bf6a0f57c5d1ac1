"""Hints: decides which parked pods a change could help."""

from berth.hints.service import Hints

__all__ = ["Hints"]
