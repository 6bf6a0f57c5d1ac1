import pytest

from berth.model.storage import PersistentVolume, PersistentVolumeClaim
from tests.standins.support import World, dead, recorded, workload
from tests.support.objects import ZONE, deleted, make, node, pod

DRIVER = "disk.example.test"
ZONES = [node(name, zone=name) for name in "abc"]


def storage_class(mode="WaitForFirstConsumer", provisioner=DRIVER, **fields):
    default = {"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}
    fields |= {"provisioner": provisioner, "volumeBindingMode": mode}
    return make("StorageClass", "disk", "storage.k8s.io/v1", metadata=default, **fields)


def claim(name="data", metadata=None, **spec):
    spec |= {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "2Gi"}}}
    return make("PersistentVolumeClaim", name, metadata=metadata, spec=spec)


def volume(name, size):
    spec = {"storageClassName": "disk", "accessModes": ["ReadWriteOnce"], "capacity": {"storage": size}}
    return make("PersistentVolume", name, spec=spec, status={"phase": "Available"})


def user(name="user", **fields):
    return pod(name, volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}], **fields)


def database(**spec):
    return workload("StatefulSet", volumeClaimTemplates=[claim()], **spec)


def claims(story):
    return story.cluster.all(PersistentVolumeClaim)


def volume_of(story, name="data"):
    held = claims(story)[f"default/{name}"]
    return story.cluster.all(PersistentVolume)[held.spec.volume_name] if held.is_bound else None


def pinned_to(story, name="data"):
    required = volume_of(story, name).spec.node_affinity.required
    terms = required.node_selector_terms if required else ()
    return {each.key: each.values[0] for term in terms for each in term.match_expressions}


def test_a_claim_template_gives_each_pod_a_volume_in_its_zone_that_outlives_it():
    story = World().at(0, *ZONES, storage_class(), database(replicas=2)).at(60)
    zones = {name: story.node_of(name) for name in ("web-0", "web-1")}

    story.at(100, database(replicas=0)).at(200, database(replicas=2)).run_out()

    assert len(claims(story)) == 2
    for name, zone in zones.items():
        assert (story.node_of(name), pinned_to(story, f"data-{name}")) == (zone, {ZONE: zone})


def test_a_replacement_cannot_leave_the_zone_of_its_volume():
    story = World().at(0, ZONES[0], storage_class(), database()).at(50, *ZONES[1:])

    story.at(100, dead("a", zone="a")).at(1000, deleted(ZONES[0])).at(2000)

    assert "PersistentVolume's node affinity" in story.pod("web-0").setback.message
    assert story.at(3000, node("a2", zone="a")).node_of("web-0") == "a2"


@pytest.mark.parametrize(("keys", "pins"), [(["rack"], {"rack": "7"}), ([], {})])
def test_a_driver_that_reports_its_topology_is_believed(keys, pins):
    driver = make(
        "CSINode", "a", "storage.k8s.io/v1", spec={"drivers": [{"name": DRIVER, "topologyKeys": keys}]}
    )

    story = World().at(0, node("a", zone="a", labels={"rack": "7"}), driver, storage_class(), claim(), user())

    assert pinned_to(story) == pins


@pytest.mark.parametrize("mode", ["Immediate", "WaitForFirstConsumer"])
def test_a_claim_takes_the_smallest_volume_that_is_large_enough(mode):
    offered = [volume("small", "1Gi"), volume("large", "9Gi"), volume("right", "3Gi")]

    story = World().at(
        0, *ZONES, storage_class(mode, "kubernetes.io/no-provisioner"), *offered, claim(), user()
    )

    assert (volume_of(story).key, volume_of(story).spec.claim_ref.name) == ("right", "data")
    assert story.node_of("user")


def test_two_claims_never_share_a_volume():
    by_hand = storage_class("Immediate", "kubernetes.io/no-provisioner")
    story = World().at(0, by_hand, volume("first", "2Gi"), claim("one"), claim("two"))
    assert (volume_of(story, "one").key, volume_of(story, "two")) == ("first", None)

    assert volume_of(story.at(60, volume("second", "2Gi")), "two").key == "second"


def test_a_claim_waits_for_its_first_consumer():
    story = World().at(0, *ZONES, storage_class(), claim(), user(cpu="64")).run_out()

    assert volume_of(story) is None


def test_immediate_claims_take_the_allowed_zones_in_turn():
    allowed = [{"matchLabelExpressions": [{"key": ZONE, "values": ["a", "c"]}]}]
    story = World().at(0, storage_class("Immediate", allowedTopologies=allowed), database(replicas=4))

    assert story.at(60, *ZONES).run_out().homes() == ["a", "a", "c", "c"]


@pytest.mark.parametrize(
    "documents",
    [
        [claim()],
        [claim(volumeName="right"), volume("right", "2Gi")],
        [claim(storageClassName="unknown"), storage_class("Immediate")],
        [claim(metadata=recorded("data")), storage_class("Immediate")],
    ],
    ids=["no class", "no class but a volume", "unknown class", "recorded"],
)
def test_some_claims_are_never_touched(documents):
    assert World().at(0, *ZONES, *documents, user()).run_out().simulated() == []


def test_applying_the_manifests_again_keeps_the_binding():
    manifests = [storage_class("Immediate"), volume("right", "2Gi"), claim()]
    story = World().at(0, *ZONES, *manifests)

    story.at(60, volume("tighter", "2Gi"), *manifests, claim("another"))

    assert (volume_of(story).key, volume_of(story, "another").key) == ("right", "tighter")


def test_an_ephemeral_volume_comes_and_goes_with_its_pod():
    scratch = {"volumes": [{"name": "scratch", "ephemeral": {"volumeClaimTemplate": claim()}}]}
    story = World().at(0, *ZONES, storage_class(), workload("StatefulSet", template=scratch))
    first = volume_of(story, "web-0-scratch")

    story.evict(100, "web-0").at(200)

    assert claims(story)["default/web-0-scratch"].metadata.controller.uid == story.pod("web-0").uid
    assert first.key not in story.cluster.all(PersistentVolume)
    assert pinned_to(story, "web-0-scratch") == {ZONE: story.node_of("web-0")}

    story.at(300, deleted(workload("StatefulSet"))).run_out()
    assert not claims(story)
    assert not story.cluster.all(PersistentVolume)
