"""Taints and evictions are advice unless asked for, and a shadow writes nothing."""

import json

import pytest

from berth.verify import verify
from tests.bridge.support import DEPLOY, IN_STEP, condition_of, event_of, is_terminating, node_of, pod
from tests.support.broker import wait_for
from tests.support.objects import make, node, owned_by, taint

WRITES = "^(?!GET)"
POLICY = {
    "apiVersion": "descheduler/v1alpha2",
    "kind": "DeschedulerPolicy",
    "profiles": [{"name": "all", "plugins": {"deschedule": {"enabled": ["RemovePodsViolatingNodeTaints"]}}}],
}
OFTEN = {"apiVersion": "berth/v1", "kind": "BerthConfiguration", "deschedulingIntervalSeconds": 1}


@pytest.fixture
def troubles(plane):
    """A node under pressure, a pod that a `NoExecute` taint evicts, and one for the descheduler."""
    plane.create(node("pressed", conditions={"DiskPressure": "True"}, taints=[taint("theirs", value="kept")]))
    plane.create(node("closed", taints=[taint("closed", "NoExecute")]), pod("evictee", on="closed"))
    plane.create(
        pod("misplaced", on="pressed", labels={"app": "web"}, metadata=owned_by("Job", "j", "batch/v1"))
    )


def taints_of(plane, name):
    return {each["key"]: each.get("value") for each in plane.get("Node", name)["spec"].get("taints", [])}


@pytest.mark.usefixtures("troubles")
def test_taints_and_evictions_are_advice_by_default(proxy, berth):
    berth.up(config=[POLICY, OFTEN])

    def advised():
        return {each["pod"] for each in berth.read("evictions")} == {"default/evictee", "default/misplaced"}

    wait_for(advised, "both evictions")
    decisions = berth.read("evictions") + berth.wait_to_read("taints")
    assert all(each["advisory"] for each in decisions)
    assert [each["pod"] for each in decisions if each["service"] == "lifecycle" and "pod" in each] == [
        "default/evictee"
    ]
    assert not proxy.count(WRITES)
    berth.wait_to_agree()
    assert [held.taint.key for held in berth.picture().nodes["pressed"].held_taints] == ["theirs"]
    assert verify(enumerate((value.encode() for _, value in berth.messages("journal")), 1)).fault is None


@pytest.mark.usefixtures("troubles")
def test_they_are_carried_out_when_asked_for(plane, proxy, berth, request):
    for component in ("taints", "descheduling"):
        rules = DEPLOY / "components" / component / "rbac.yaml"
        plane.kubectl("apply", "-f", rules)
        request.addfinalizer(lambda rules=rules: plane.kubectl("delete", "-f", rules))
    # Only the API server knows of this refusal, as when a budget is spent just after the decision.
    spent = {"kind": "Status", "code": 429, "details": {"causes": [{"reason": "DisruptionBudget"}]}}
    proxy.fail("misplaced/eviction", spent, times=1)
    berth.up(
        "--carry-out=taints", "--carry-out=evictions", "--carry-out=descheduling", config=[POLICY, OFTEN]
    )

    pressed = {"theirs": "kept", "node.kubernetes.io/disk-pressure": None}
    wait_for(lambda: taints_of(plane, "pressed") == pressed, "the taint")
    event_of(plane, "evictee", "DeletionByTaintManager")
    event_of(plane, "misplaced", "RemovePodsViolatingNodeTaints")
    assert condition_of(plane, "evictee", "DisruptionTarget")["reason"] == "DeletionByTaintManager"
    assert condition_of(plane, "misplaced", "DisruptionTarget")["reason"] == "EvictionByEvictionAPI"
    assert is_terminating(plane, "evictee")
    assert "default/misplaced" in [each["pod"] for each in berth.read("evictions", "Undone")]

    healthy = {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}
    plane.patch("Node", "pressed", healthy, "/status")
    wait_for(lambda: taints_of(plane, "pressed") == {"theirs": "kept"}, "the taint to be lifted")
    berth.wait_to_agree()


@pytest.mark.usefixtures("kube_scheduler")
def test_a_shadow_compares_itself_with_kube_scheduler_and_writes_nothing(plane, proxy, berth):
    plane.create(node("roomy"), node("busy"), node("closed", taints=[taint("closed")]))
    plane.create(pod("resident", cpu="2", memory="8Gi", on="busy"))
    shadow = berth.up("--shadow")
    plane.create(pod("agreed", cpu="1", schedulerName="default-scheduler"))
    plane.create(pod("huge", cpu="9", schedulerName="default-scheduler"))
    assert node_of(plane, "agreed") == "roomy"
    for name, host in (("crowded", "busy"), ("forced", "closed")):
        plane.create(pod(name, cpu="100m"))
        binding = make("Binding", name, target={"name": host})
        plane.call("POST", f"/api/v1/namespaces/default/pods/{name}/binding", binding)

    def compared():
        lines = [json.loads(line) for line in shadow.output.split("\n")[:-1] if '"verdict"' in line]
        return len(lines) == 4 and {line["pod"].removeprefix("default/"): line for line in lines}

    lines = wait_for(compared, "four comparisons")
    assert {name: (line["verdict"], line["cluster"], line["berth"]) for name, line in lines.items()} == {
        "agreed": ("same", "roomy", "roomy"),
        "huge": ("both unschedulable", None, None),
        "crowded": ("lower score", "busy", "roomy"),
        "forced": ("rejected", "closed", "roomy"),
    }
    assert lines["forced"]["detail"] == "TaintToleration: node(s) had untolerated taint(s)"

    plane.create(pod("advised", cpu="1"))
    wait_for(lambda: "default/advised" in str(berth.read("bindings")), "advice")
    berth.wait_to_agree()
    assert shadow.stop() == 0
    assert json.loads(shadow.output.splitlines()[-1])["verdicts"]["same"] == 1
    assert not proxy.count(WRITES)

    berth.bridge().wait_to_log(IN_STEP)
    assert node_of(plane, "advised") == "roomy"
