"""Checks a journal by deciding it all again."""

from berth.verify.findings import Fault, Report, Unchecked
from berth.verify.verifier import verify

__all__ = ["Fault", "Report", "Unchecked", "verify"]
