"""Lifecycle: turns node conditions and silence into taints, and taints into evictions."""

from berth.lifecycle.service import Lifecycle

__all__ = ["Lifecycle"]
