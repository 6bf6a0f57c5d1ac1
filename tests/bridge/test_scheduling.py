"""Decisions reach a real cluster, under the shipped RBAC rules."""

import pytest
import yaml

from tests.bridge.proxy import status
from tests.bridge.support import (
    IN_STEP,
    ROOT,
    condition_of,
    event_of,
    is_terminating,
    node_of,
    pod,
)
from tests.support.broker import free_ports, wait_for
from tests.support.objects import HOST, make, node

SAMPLES = ROOT / "tests" / "data" / "samples"
SELECTED_NODE = "volume.kubernetes.io/selected-node"


@pytest.mark.usefixtures("controllers")
def test_the_shop_is_scheduled_though_the_bridge_is_killed_half_way(plane, proxy, berth):
    for each in yaml.safe_load((SAMPLES / "kubectl-get-nodes.yaml").read_text())["items"]:
        plane.create(each | {"metadata": {field: each["metadata"][field] for field in ("name", "labels")}})
    shop = list(yaml.safe_load_all((SAMPLES / "shop.yaml").read_text()))
    for template in filter(None, (each.get("spec", {}).get("template") for each in shop)):
        template["spec"]["schedulerName"] = "berth"

    def bound():
        return [each for each in plane.all("Pod") if each["spec"].get("nodeName")]

    first = berth.up()
    second = berth.bridge(direct=True)
    proxy.fail("POST .*/((db|logs)-.*/binding|events)", status(503, retryAfterSeconds=30))
    plane.kubectl("apply", "-f", "-", feed=yaml.safe_dump_all(shop))
    wait_for(lambda: len(bound()) == 9 and proxy.count("(db|logs)-.*/binding") >= 9, "half of the shop")
    second.wait_to_log("standing by")
    assert len(bound()) == 9
    first.kill()

    wait_for(lambda: len(bound()) == 18, "the rest of the shop")
    assert [each["metadata"]["name"] for each in plane.all("Pod") if not each["spec"].get("nodeName")] == [
        "db-3"
    ]
    why = "0/6 nodes are available: 6 node(s) didn't match pod anti-affinity rules."

    def described():
        return plane.kubectl("describe", "pod", "-n", "shop", "db-3").stdout.partition("Events:")[2]

    wait_for(lambda: why in described(), "the reason")
    assert "FailedScheduling" in described()
    berth.wait_to_agree()
    assert [each["type"] for each in berth.read("bindings")] == ["Bound"] * 18


def test_only_its_own_pods_are_bound_or_explained(plane, proxy, berth):
    secret = {
        "containers": [{"name": "main", "image": "app:1", "env": [{"name": "KEY", "value": "hunter2"}]}]
    }
    annotated = {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": "hunter2"}}
    plane.create(node("n1"), pod("theirs", cpu="3", schedulerName="default-scheduler"), pod("ours", cpu="3"))
    plane.create(pod("gated", schedulingGates=[{"name": "later"}]), pod("shy", metadata=annotated, **secret))
    bridge = berth.up(port=free_ports(1)[0])
    assert node_of(plane, "ours") == node_of(plane, "shy") == "n1"
    assert event_of(plane, "ours", "Scheduled")["message"] == "Successfully assigned default/ours to n1"

    plane.create(pod("large", cpu="2"))
    event = event_of(plane, "large", "FailedScheduling")
    condition = condition_of(plane, "large")
    assert (condition["status"], condition["reason"], event["type"]) == ("False", "Unschedulable", "Warning")
    assert condition["message"] == event["message"]
    assert condition["message"].startswith("0/1 nodes are available: 1 Insufficient cpu.")

    plane.delete("Pod", "shy")
    plane.create(node("n2"))
    assert node_of(plane, "large") == "n2"
    assert condition_of(plane, "large")["status"] == "True"
    assert condition_of(plane, "gated")["reason"] == "SchedulingGated"
    assert not proxy.count("theirs|gated")
    berth.wait_to_agree()
    assert "shy" in str(berth.messages("events"))
    assert "hunter2" not in str(berth.messages("events"))
    assert bridge.get("readyz") == (200, "ok\n")
    assert 'berth_bridge_chores_total{chore="Binding",result="done"} 3.0' in bridge.get("metrics")[1]

    writes = proxy.count("/binding|/status")
    assert bridge.stop() == 0
    plane.delete("Pod", "ours")
    berth.bridge().wait_to_log(IN_STEP)
    assert "default/ours" not in berth.picture().pods
    assert proxy.count("/binding|/status") == writes


def test_preemption_is_carried_out_and_undone_when_refused(plane, proxy, berth):
    plane.create(node("n1"), pod("victim", cpu="3", on="n1", schedulerName="default-scheduler"))
    berth.up()
    proxy.fail("DELETE .*/victim", status(403, "a webhook says no"), times=1)
    urgent = plane.create(pod("urgent", cpu="3", priorityClassName="urgent"))

    event = event_of(plane, "victim", "Preempted")
    assert event["message"] == f"Preempted by pod {urgent['metadata']['uid']} on node n1"
    assert [each["decision"] for each in berth.read("evictions", "Undone")] == ["Evicted", "Nominated"]
    assert is_terminating(plane, "victim")
    assert condition_of(plane, "victim", "DisruptionTarget")["reason"] == "PreemptionByScheduler"
    wait_for(lambda: plane.get("Pod", "urgent")["status"].get("nominatedNodeName") == "n1", "the nomination")
    assert not proxy.count("urgent/binding")
    plane.delete("Pod", "victim")
    assert node_of(plane, "urgent") == "n1"


def test_a_failed_binding_is_retried_or_frees_its_room(plane, proxy, berth):
    plane.create(node("n1"))
    berth.up()
    for code, headers in ((429, {"Retry-After": "1"}), (500, {}), (409, {}), (404, {})):
        proxy.fail(f"POST .*/passing-{code}/binding", status(code), times=2, headers=headers)
        plane.create(pod(f"passing-{code}"))
    assert {node_of(plane, f"passing-{code}") for code in (429, 500, 409, 404)} == {"n1"}
    assert berth.read("bindings", "Undone") == []

    proxy.fail("POST .*/refused/binding", status(403, "a policy says no"))
    plane.create(pod("refused", cpu="3"))
    assert "a policy says no" in event_of(plane, "refused", "FailedScheduling")["message"]
    assert condition_of(plane, "refused")["reason"] == "SchedulerError"
    berth.wait_to_read("bindings", 2, "Undone")
    plane.create(pod("next", cpu="3"))
    assert node_of(plane, "next") == "n1"
    berth.wait_to_agree()


@pytest.mark.usefixtures("controllers")
def test_claims_that_waited_are_bound_before_their_pod(plane, berth):
    def storage(name, provisioner):
        kind = make("StorageClass", name, "storage.k8s.io/v1", provisioner=provisioner)
        spec = {"storageClassName": name, "accessModes": ["ReadWriteOnce"]}
        claim = make(
            "PersistentVolumeClaim", name, spec=spec | {"resources": {"requests": {"storage": "1Gi"}}}
        )
        user = pod(name, volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": name}}])
        return kind | {"volumeBindingMode": "WaitForFirstConsumer"}, claim, user

    def volume(name, host, **spec):
        there = {"matchExpressions": [{"key": HOST, "operator": "In", "values": [host]}]}
        spec |= {"storageClassName": name, "accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}}
        spec |= {"local": {"path": "/data"}, "nodeAffinity": {"required": {"nodeSelectorTerms": [there]}}}
        return make("PersistentVolume", name, spec=spec)

    def selected():
        return (
            plane.get("PersistentVolumeClaim", "made")["metadata"].get("annotations", {}).get(SELECTED_NODE)
        )

    plane.create(node("n1"), node("n2"), volume("local", "n2"))
    plane.create(*storage("local", "kubernetes.io/no-provisioner"), *storage("made", "example.test/disks"))
    berth.up()
    assert node_of(plane, "local") == "n2"
    assert plane.get("PersistentVolumeClaim", "local")["spec"]["volumeName"] == "local"

    # The test plays the provisioner, which first fails and then succeeds.
    wait_for(selected, "a node for the claim")
    plane.patch("PersistentVolumeClaim", "made", {"metadata": {"annotations": {SELECTED_NODE: None}}})
    assert "could not be provisioned" in berth.wait_to_read("bindings", 1, "Undone")[0]["reason"]
    host = wait_for(selected, "a node for the claim again")
    assert "nodeName" not in plane.get("Pod", "made")["spec"]
    uid = plane.get("PersistentVolumeClaim", "made")["metadata"]["uid"]
    plane.create(volume("made", host, claimRef={"namespace": "default", "name": "made", "uid": uid}))
    plane.patch("PersistentVolumeClaim", "made", {"spec": {"volumeName": "made"}})
    assert node_of(plane, "made") == host


def test_a_name_must_match_a_profile_and_other_profiles_stay_idle(plane, berth):
    profiles = [{"schedulerName": "default-scheduler"}, {"schedulerName": "packed"}]
    config = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    plane.create(
        node("n1"), pod("theirs", schedulerName="default-scheduler"), pod("ours", schedulerName="packed")
    )
    berth.run("all", "--config", berth.file(config | {"profiles": profiles}))
    mistaken = berth.bridge()
    assert mistaken.wait() == 2
    assert (
        "berth matches no profile in admission's config, which has default-scheduler, packed"
        in mistaken.output
    )

    berth.bridge("--scheduler-name", "packed")
    assert node_of(plane, "ours") == "n1"
    assert [each["pod"] for each in berth.read("bindings") if not each.get("advisory")] == ["default/ours"]
