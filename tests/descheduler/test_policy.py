"""Reading a policy: what loads, what is noticed, and what is refused."""

import pytest

from berth.descheduler import Descheduler
from berth.descheduler.node_selector import parse_selector
from berth.model.errors import BadInputError
from tests.descheduler.builders import policy
from tests.support.story import config_of

TAINTS, LOW = "RemovePodsViolatingNodeTaints", "LowNodeUtilization"
THRESHOLDS = {"thresholds": {"cpu": 20}, "targetThresholds": {"cpu": 50}}


def check(written):
    return Descheduler.check(config_of(descheduler=written))


def enabling(**plugins):
    return {"profiles": [{"name": "main", "plugins": plugins}]}


@pytest.mark.parametrize(
    "written",
    [
        None,
        {},
        policy(TAINTS, {"apiVersion": "descheduler/v1alpha2", "kind": f"{TAINTS}Args", "namespaces": None}),
        enabling(
            balance={"enabled": ["RemoveDuplicates"]}, preEvictionFilter={"enabled": ["DefaultEvictor"]}
        ),
    ],
)
def test_a_sound_policy_has_no_notices(written):
    assert check(written) == []


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ({"gracePeriodSeconds": 0}, "gracePeriodSeconds"),
        ({"evictionFailureEventNotification": True}, "evictionFailureEventNotification"),
        ({"metricsProviders": [{"source": "Prometheus", "prometheus": {"url": "x"}}]}, "reads no metrics"),
        (policy(LOW, THRESHOLDS | {"metricsUtilization": {"metricsServer": True}}), f"{LOW} does not run"),
        (enabling(balance={"disabled": ["RemoveDuplicates"]}), "balance.disabled"),
        (
            policy(TAINTS, evictor={"evictSystemCriticalPods": True, "priorityThreshold": {"value": 1}}),
            "priorityThreshold",
        ),
        (
            policy(
                TAINTS, evictor={"ignorePvcPods": True, "podProtections": {"extraEnabled": ["PodsWithPVC"]}}
            ),
            "replaces the older",
        ),
    ],
)
def test_a_setting_without_effect_is_noticed(written, words):
    (notice,) = check(written)
    assert words in notice


@pytest.mark.parametrize(
    ("written", "words"),
    [
        (enabling(balance={"enabled": ["RemoveDupes"]}), "profile 'main': unknown plugin 'RemoveDupes'"),
        ({"profiles": [{"pluginConfig": [{"name": "Other"}]}]}, "unknown plugin 'Other'"),
        (enabling(deschedule={"enabled": ["RemoveDuplicates"]}), "belongs under `balance`"),
        (enabling(balance={"enabled": ["DefaultEvictor"]}), "belongs under `filter`"),
        (enabling(deschedule={"enabled": ["PodLifeTime"]}), "maxPodLifeTimeSeconds"),
        (policy("PodLifeTime", {"maxPodLifeTimeSeconds": 1, "states": ["Asleep"]}), "Asleep"),
        (policy(TAINTS, {"excludeTaints": ["a"]}), "unknown field `excludeTaints`"),
        (policy(TAINTS, {"excludedTaints": ["a"], "includedTaints": ["b"]}), "only one of"),
        (policy(TAINTS, {"namespaces": {"include": ["a"], "exclude": ["b"]}}), "only one of"),
        (policy("RemovePodsHavingTooManyRestarts", {"podRestartThreshold": 0}), "podRestartThreshold"),
        (policy("RemovePodsViolatingNodeAffinity", {"nodeAffinityType": []}), "nodeAffinityType"),
        (policy(LOW, THRESHOLDS | {"thresholds": {"cpu": 60}}), "above its target"),
        (policy(LOW, THRESHOLDS | {"thresholds": {"memory": 20}}), "the same resources"),
        (policy(LOW, THRESHOLDS | {"evictableNamespaces": {"include": ["a"]}}), "only `exclude`"),
        (policy("HighNodeUtilization", {"thresholds": {"cpu": 101}}), "thresholds"),
        (policy(TAINTS, evictor={"minPodAge": "5 days"}), "minPodAge"),
        (policy(TAINTS, evictor={"priorityThreshold": {"name": "a", "value": 1}}), "only one of"),
        (policy(TAINTS, evictor={"podProtections": {"extraEnabled": ["DaemonSetPods"]}}), "extraEnabled"),
        (policy(TAINTS, evictor={"nodeSelector": "a in b"}), "nodeSelector"),
        *(({"nodeSelector": text}, "nodeSelector") for text in ("a=b,", "!a=b", "a>b", "a b", "a in (b")),
    ],
)
def test_a_policy_that_cannot_work_is_refused_with_its_cause(written, words):
    with pytest.raises(BadInputError) as refusal:
        check(written)
    assert words in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((text, True) for text in ("", "pool=a", " pool == a ", "pool!=b", "other!=b", "!other", "pool")),
        *((text, True) for text in ("pool in (b, a),example.com/cores>4", "pool notin (b)", "blank=")),
        *((text, False) for text in ("pool=b", "!pool", "other", "pool=a,example.com/cores<8", "other=")),
    ],
)
def test_a_node_selector(text, expected):
    assert parse_selector(text).matches({"pool": "a", "example.com/cores": "8", "blank": ""}) == expected
