"""Reads what users bring: files of objects and events, journals, and config."""

from berth.inputs.config import read_config
from berth.inputs.timeline import Input, journal_input, read_input, read_instants

__all__ = ["Input", "journal_input", "read_config", "read_input", "read_instants"]
