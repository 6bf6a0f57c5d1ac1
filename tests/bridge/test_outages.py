"""The bridge loses sight of the cluster, and finds it again."""

from tests.bridge.proxy import status
from tests.bridge.support import IN_STEP, node_of, pod
from tests.support.broker import wait_for
from tests.support.objects import node

POD_LISTS = r"GET /api/v1/pods\?limit"


def test_a_dropped_watch_is_resumed_and_an_expired_one_listed_again(plane, proxy, berth):
    plane.create(node("n1"), pod("old", cpu="3", on="n1"))
    bridge = berth.up()

    mend = proxy.fail("watch=true", status(429))
    proxy.drop_watches()
    wait_for(lambda: berth.picture().syncs and not berth.picture().listening, "the gap to be journaled")
    plane.create(pod("during-drop"))
    mend()
    assert node_of(plane, "during-drop") == "n1"
    assert proxy.count(POD_LISTS) == 1

    # Decided on the pods alone, `new` would be unschedulable, or land on a node that is gone.
    mend = proxy.fail("watch=true", status(503))
    proxy.drop_watches()
    wait_for(lambda: berth.picture().syncs, "the second gap")
    plane.delete("Pod", "old")
    plane.delete("Node", "n1")
    plane.create(pod("new", cpu="3"), node("n2"))
    proxy.fail(r"/pods\?watch=true", status(410, "too old resource version"), code=200, times=1)
    proxy.fail(r"/nodes\?limit", status(429), times=2)
    mend()
    assert node_of(plane, "new") == "n2"
    assert proxy.count(POD_LISTS) == 2
    assert [each["node"] for each in berth.read("bindings") if each["pod"] == "default/new"] == ["n2"]
    assert berth.read("requeues") == []
    assert list(berth.picture().nodes) == ["n2"]
    berth.wait_to_agree()
    wait_for(lambda: berth.picture().listening, "silence to count again")
    assert len(bridge.logged("leading")) == 1


def test_a_binding_waits_out_a_gap_and_is_undone_if_it_no_longer_holds(plane, proxy, berth):
    plane.create(node("n1"))
    berth.up()
    unblock = proxy.fail("/binding", status(503, retryAfterSeconds=2))
    plane.create(pod("web"))
    wait_for(lambda: proxy.count("/binding"), "a first try")
    mend = proxy.fail("watch=true", status(503))
    proxy.drop_watches()
    wait_for(lambda: berth.picture().syncs, "the gap")
    unblock()
    paused_at = berth.picture().time
    wait_for(lambda: (berth.picture().time - paused_at).total_seconds() > 2.5, "the retry to fall due")
    assert "nodeName" not in plane.get("Pod", "web")["spec"]

    plane.patch("Node", "n1", {"spec": {"unschedulable": True}})
    plane.create(node("n2"))
    mend()
    assert node_of(plane, "web") == "n2"
    assert [each["type"] for each in berth.read("bindings")] == ["Bound", "Undone", "Bound"]


def test_the_bridge_outlives_a_restart_of_the_api_server(plane, berth):
    plane.create(node("n1"), pod("before", cpu="3"))
    bridge = berth.up(direct=True)
    assert node_of(plane, "before") == "n1"

    plane.kill("kube-apiserver")
    wait_for(lambda: berth.picture().syncs, "the gap")
    bridge.pause()
    plane.start_api_server()
    plane.delete("Pod", "before")
    plane.create(pod("after", cpu="3"))
    bridge.resume()

    assert node_of(plane, "after") == "n1"
    bridge.wait_to_log(IN_STEP, 2)
    berth.wait_to_agree()
    assert berth.read("requeues") == []
    # The new server no longer has the old versions, so this was a real 410.
    assert "answered 410" in bridge.output
