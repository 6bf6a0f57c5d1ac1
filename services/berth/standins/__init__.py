"""Plays the kubelets and controllers that a replay lacks. It only produces events, marked as simulated."""

from berth.standins.world import StandIns

__all__ = ["StandIns"]
