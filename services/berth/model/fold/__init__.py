"""The one fold of journal records into cluster state."""

from berth.model.fold.records import fold

__all__ = ["fold"]
