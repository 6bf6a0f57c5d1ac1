"""Random configs, and the impure plugin that some of them enable."""

import types
from contextlib import contextmanager
from unittest.mock import patch

from berth.plugins import Plugin, Rejection, Wait, profile
from tests.descheduler.builders import profile as descheduler_profile
from tests.support.dice import GPU
from tests.support.objects import REQUIRED
from tests.support.story import config_of

STRATEGIES = {
    "RemovePodsViolatingInterPodAntiAffinity": {},
    "RemovePodsViolatingNodeAffinity": {"nodeAffinityType": [REQUIRED]},
    "RemovePodsViolatingNodeTaints": {},
    "RemovePodsViolatingTopologySpreadConstraint": {},
    "RemoveDuplicates": {},
    "LowNodeUtilization": {"thresholds": {"cpu": 30}, "targetThresholds": {"cpu": 50}},
    "PodLifeTime": {"maxPodLifeTimeSeconds": 60},
}
ADVISORY = [
    ["Evicted"],
    ["Nominated", "Evicted"],
    ["Tainted", "Untainted"],
    ["Bound", "Nominated", "Evicted", "Tainted", "Untainted"],
]
# Short enough for nodes to fall silent, and their pods to be evicted, within a short history.
HURRIED = {
    "admission": {"defaultNotReadyTolerationSeconds": 5, "defaultUnreachableTolerationSeconds": 2},
    "lifecycle": {"nodeMonitorGracePeriodSeconds": 13, "nodeEvictionRate": 0.5},
    "deschedulingIntervalSeconds": 15,
    # The sweep would hide a lost wake-up.
    "sweepSeconds": 0,
}


def random_config(dice):
    fit = {"scoringStrategy": {"type": dice.choice(["LeastAllocated", "MostAllocated"])}}
    fit |= {"ignoredResources": [GPU]} if dice.chance(0.2) else {}
    plugins = {"multiPoint": {"enabled": [{"name": "Moody"}]}} if dice.chance(0.3) else {}
    policy = {
        "profiles": [
            descheduler_profile(dict(dice.sample(sorted(STRATEGIES.items()), 4)), nodeFit=dice.chance(0.3))
        ],
        "dryRun": dice.chance(0.1),
    }
    return config_of(
        scheduler={
            "profiles": [{"plugins": plugins, "pluginConfig": [{"name": "NodeResourcesFit", "args": fit}]}]
        },
        descheduler=policy if dice.chance(0.5) else None,
        settings=HURRIED | {"advisory": dice.choice(ADVISORY) if dice.chance(0.15) else []},
    )


@types.coroutine
def _a_while():
    yield


@contextmanager
def moody_plugin(is_upset):
    """Offers a Permit and PreBind plugin that waits, rejects or fails whenever `is_upset()` says so."""

    class Moody(Plugin):
        def permit(self, pod, node):
            for waiting in self.handle.waiting.values():
                waiting.allow(self)
            return Wait(5) if is_upset() else None

        async def pre_bind(self, pod, node):
            await _a_while()
            if is_upset():
                raise OSError("the volume would not attach")
            return Rejection("not today") if is_upset() else None

    find = profile.find_plugin
    with patch.object(profile, "find_plugin", lambda name: Moody if name == Moody.name else find(name)):
        yield
