"""Admission: validates and defaults events, judges proposals, and is the journal's only writer."""

from berth.admission.service import Admission

__all__ = ["Admission"]
