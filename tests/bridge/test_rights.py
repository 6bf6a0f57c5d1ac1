from tests.bridge.support import Berth, node_of, pod
from tests.support.objects import node


def test_the_bridge_works_with_its_documented_kafka_rights(plane, proxy, secured, tmp_path):
    with Berth(plane, proxy, secured.address, tmp_path) as berth:
        berth.run("all").wait_to_log("leading")
        bridge = berth.bridge(environment=secured.entitled("bridge", berth.cluster))
        plane.create(node("a"), pod("web"))

        assert node_of(plane, "web") == "a"
        assert not bridge.logged("starting again")
