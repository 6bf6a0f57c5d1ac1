"""Evicts pods whose placement has gone wrong."""

from berth.descheduler.service import Descheduler

__all__ = ["Descheduler"]
