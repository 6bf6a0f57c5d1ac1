"""The scheduler: queue, filter, score, reserve, preempt."""

from berth.scheduler.service import Scheduler

__all__ = ["Scheduler"]
