"""Scheduling rules, one to a file. What this module exports is the interface for users' own plugins."""

from berth.engine.arrays import Mask, Numbers
from berth.engine.view import Nodes
from berth.model.state import Change, NodeChange, NodeInfo, ObjectChange, PodChange, PodInfo
from berth.plugins.interface import Arguments, Check, Handle, Plugin, Preemption, Rejection, Wait, WaitingPod
from berth.plugins.scores import normalised

__all__ = [
    "Arguments",
    "Change",
    "Check",
    "Handle",
    "Mask",
    "NodeChange",
    "NodeInfo",
    "Nodes",
    "Numbers",
    "ObjectChange",
    "Plugin",
    "PodChange",
    "PodInfo",
    "Preemption",
    "Rejection",
    "Wait",
    "WaitingPod",
    "normalised",
]
