"""What the carrier makes of a fold, in cases that a real cluster is slow or hard to bring about."""

import asyncio

import pytest
import structlog

from berth.bridge import runner
from berth.bridge.api import connected
from berth.bridge.carrier import Carrier
from berth.bridge.errors import error_in
from berth.bridge.kubeconfig import find_kubeconfig
from berth.bridge.tasks import Crew
from berth.model.config import Terms
from berth.model.records import Bound, Evicted, Tainted
from berth.replay.shell import Replay
from berth.roster import SERVICES
from tests.bridge.proxy import status
from tests.bridge.support import as_bridge, condition_of, pod
from tests.support.objects import apart, deleted, make, node, taint
from tests.support.story import Story, config_of

BERTH = {"profiles": [{"schedulerName": "berth"}]}


class Scene(Story):
    """The services run in replay, and the carrier writes to the real API server."""

    def __init__(self, plane, api, crew):
        self.plane, self.journal, self.undone = plane, [], []
        self.replay = Replay(config_of(scheduler=BERTH), SERVICES, None, [self._observe])
        self.cluster = self.replay.cluster
        terms = Terms(("berth",), ("scheduling", "evictions"))
        self.carrier = Carrier(api, self.cluster, terms, self._send, crew, structlog.get_logger())

    def create(self, second, *objects):
        return self.at(second, *map(self.plane.create, objects))

    def _observe(self, record, changes):
        self.journal.append(record)
        self.carrier.observe(record, changes)

    async def _send(self, events):
        self.undone += events


@pytest.fixture
async def scene(plane, proxy):
    async with connected(find_kubeconfig(str(as_bridge(plane, proxy)), None)) as api:
        crew = Crew()
        yield Scene(plane, api, crew)
        crew.dismiss()
        await crew.work()


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.02)


async def test_after_a_gap_only_the_bindings_that_still_hold_are_carried_out(plane, scene):
    scene.create(0, node("n1"), pod("shy", affinity=apart(app="loud")), pod("easy"))
    scene.create(1, pod("loud", labels={"app": "loud"}, on="n1"))
    scene.carrier.resume()
    await until(lambda: scene.undone and "nodeName" in plane.get("Pod", "easy")["spec"])
    assert [undo.seq for undo in scene.undone] == [scene.records(Bound, "shy")[0].seq]


async def test_evictions_and_taints_from_before_a_gap_are_undone(proxy, scene):
    pressed = node("n1", conditions={"DiskPressure": "True"}, taints=[taint("closed", "NoExecute")])
    scene.create(0, pressed, pod("web", on="n1"))
    scene.carrier.resume()
    await until(lambda: len(scene.undone) == 2)
    assert {undo.seq for undo in scene.undone} == {each.seq for each in scene.records(Tainted | Evicted)}
    assert not proxy.count("^(?!GET)")


async def test_a_namesake_is_neither_bound_nor_deleted(plane, scene, monkeypatch):
    monkeypatch.setattr(runner, "TRIES", 2)
    scene.carrier.resume()
    scene.create(
        0, node("n1"), node("n2", taints=[taint("closed", "NoExecute")]), pod("a"), pod("b", on="n2")
    )
    for name in "ab":
        plane.delete("Pod", name)
        plane.create(pod(name))
    await until(lambda: len(scene.undone) == 2)
    assert "nodeName" not in plane.get("Pod", "a")["spec"]
    assert not condition_of(plane, "b", "DisruptionTarget")


async def test_a_node_that_another_scheduler_has_filled_is_not_bound_to(proxy, scene):
    scene.carrier.resume()
    scene.create(0, node("n1"), pod("web", cpu="3")).create(1, pod("theirs", cpu="3", on="n1"))
    await until(lambda: scene.undone)
    assert (scene.undone[0].reason, proxy.count("/binding")) == ("node n1 is now short of cpu", 0)


async def test_the_pod_of_a_deleted_node_goes_at_once(plane, scene):
    scene.carrier.resume()
    scene.create(0, node("n1"), pod("web", on="n1")).at(1, deleted(node("n1"))).at(60)
    await until(lambda: plane.get("Pod", "web") is None)


async def test_a_claim_that_is_never_provisioned_frees_the_room(plane, scene):
    late = make("StorageClass", "late", "storage.k8s.io/v1", provisioner="example.test/disks")
    spec = {
        "storageClassName": "late",
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": "1Gi"}},
    }
    scene.carrier.resume()
    scene.create(
        0,
        late | {"volumeBindingMode": "WaitForFirstConsumer"},
        make("PersistentVolumeClaim", "data", spec=spec),
    )
    scene.create(
        0, node("n1"), pod("db", volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}])
    )
    await until(lambda: "annotations" in plane.get("PersistentVolumeClaim", "data")["metadata"])
    scene.at(601)
    await until(lambda: scene.undone)
    assert scene.undone[0].reason == "its claims were not bound in time"


async def test_a_report_that_is_refused_does_not_hold_up_the_binding(plane, proxy, scene):
    proxy.fail("/status", status(403))
    scene.carrier.resume()
    scene.create(0, pod("web"))
    await until(lambda: proxy.count("/status"))
    scene.create(20, node("n1"))
    await until(lambda: "nodeName" in plane.get("Pod", "web")["spec"])
    assert not scene.undone


async def test_the_event_of_a_pod_that_stays_pending_is_renewed(plane, scene):
    scene.carrier.resume()
    scene.create(0, pod("a" * 253))
    await until(lambda: plane.events_of("a" * 253))
    scene.at(1, plane.get("Pod", "a" * 253)).at(1900)
    await until(lambda: plane.events_of("a" * 253)[0].get("series", {}).get("count") == 2)
    assert len(plane.events_of("a" * 253)) == 1


def test_an_answer_that_is_not_a_status_is_still_an_error():
    error = error_in(b"Too many requests, please try again later.\n", 429, "3600")
    assert (str(error), error.passing, error.retry_after) == ("the API server answered 429", True, 30)
