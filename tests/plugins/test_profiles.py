import pytest

from berth.model.cluster import Cluster
from berth.model.errors import BadInputError
from berth.model.records import Refused, Unschedulable
from berth.plugins import Handle, Plugin
from berth.plugins.profile import build_profiles
from berth.scheduler import Scheduler
from tests.support.objects import REQUIRED, make, node, pod, taint
from tests.support.story import Story, config_of

ALL = [{"name": "*"}]


def profile(**written):
    config = config_of(scheduler={"profiles": [written]})
    return build_profiles(config.scheduler, Handle(Cluster()))["default-scheduler"]


def weights(**plugins):
    return {plugin.name: weight for plugin, weight in profile(plugins=plugins).score}


def configured(name, **args):
    return {"profiles": [{"pluginConfig": [{"name": name, "args": args}]}]}


def test_a_weight_at_the_score_point_wins_over_multi_point():
    found = weights(
        multiPoint={
            "enabled": [{"name": "ImageLocality", "weight": 4}, {"name": "NodeAffinity", "weight": 9}]
        },
        score={"enabled": [{"name": "NodeAffinity", "weight": 5}, {"name": "TaintToleration"}]},
    )
    assert (found["ImageLocality"], found["NodeAffinity"], found["TaintToleration"]) == (4, 5, 1)
    assert found["PodTopologySpread"] == 2


def test_a_star_disables_all_but_what_is_enabled_again():
    assert weights(score={"disabled": ALL, "enabled": [{"name": "NodeResourcesFit"}]}) == {
        "NodeResourcesFit": 1
    }
    kept = [{"name": name} for name in ("PrioritySort", "DefaultBinder", "ImageLocality")]
    assert weights(multiPoint={"disabled": ALL, "enabled": kept}) == {"ImageLocality": 1}


def test_a_filter_that_is_named_runs_first():
    filters = profile(plugins={"filter": {"enabled": [{"name": "NodeResourcesFit"}]}}).filter
    assert [plugin.name for plugin in filters[:3]] == [
        "NodeResourcesFit",
        "NodeUnschedulable",
        "TaintToleration",
    ]


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ({"plugins": {"score": {"enabled": [{"name": "Coscheduling"}]}}}, "'Coscheduling' is not built in"),
        ({"pluginConfig": [{"name": "NodeResourceFit"}]}, "'NodeResourceFit' is not built in"),
        (
            {"pluginConfig": [{"name": "NodeResourcesFit", "args": {"strategy": {}}}]},
            "unknown field `strategy`",
        ),
        ({"plugins": {"queueSort": {"disabled": ALL}}}, "exactly one queueSort"),
        ({"plugins": {"score": {"enabled": [{"name": "ImageLocality"}] * 2}}}, "more than once"),
    ],
)
def test_a_bad_profile_names_its_cause(written, cause):
    with pytest.raises(BadInputError, match=cause):
        profile(**written)


def test_a_plugin_is_refused_at_a_point_that_it_does_not_extend(offer):
    class Idle(Plugin):
        pass

    with pytest.raises(BadInputError, match="'Idle' does not extend filter"):
        Scheduler.check(config_of(scheduler=offer(Idle, filter={"enabled": [{"name": "Idle"}]})))


def test_arguments_with_no_meaning_here_get_a_notice():
    [notice] = Scheduler.check(
        config_of(scheduler=configured("DefaultPreemption", minCandidateNodesAbsolute=5))
    )
    assert "every node is a candidate" in notice


def test_each_profile_decides_its_own_pods():
    packing = configured("NodeResourcesFit", scoringStrategy={"type": "MostAllocated"})["profiles"][0]
    story = Story(scheduler={"profiles": [{}, packing | {"schedulerName": "packer"}]})
    story.at(0, node("busy"), node("idle"), pod("tenant", cpu="2", memory="8Gi", on="busy"))
    story.at(1, pod("packed", cpu="100m", schedulerName="packer"), pod("spread", cpu="100m"))
    assert (story.node_of("packed"), story.node_of("spread")) == ("busy", "idle")


@pytest.mark.parametrize(
    "scheduler",
    [
        configured("NodeResourcesFit", ignoredResources=["example.test/seat"]),
        configured("NodeResourcesFit", ignoredResourceGroups=["example.test"]),
        {"profiles": [{"plugins": {"filter": {"disabled": [{"name": "NodeResourcesFit"}]}}}]},
    ],
)
def test_admission_lets_through_a_resource_that_the_profile_ignores(scheduler):
    story = Story(scheduler=scheduler).at(0, node("a"), pod("p", requests={"example.test/seat": "1"}))
    assert story.node_of("p") == "a"
    assert not story.records(Refused)


def test_added_affinity_is_enforced_and_wakes_its_pods():
    pool = {"nodeSelectorTerms": [{"matchExpressions": [{"key": "pool", "operator": "Exists"}]}]}
    story = Story(scheduler=configured("NodeAffinity", addedAffinity={REQUIRED: pool})).at(
        0, node("a"), pod("p")
    )
    assert "scheduler-enforced node affinity" in story.records(Unschedulable)[0].message
    assert story.at(5, node("a", labels={"pool": "x"})).node_of("p") == "a"


def test_a_hard_default_constraint_holds_until_the_service_goes():
    rule = {"maxSkew": 1, "topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "DoNotSchedule"}
    story = Story(scheduler=configured("PodTopologySpread", defaultingType="List", defaultConstraints=[rule]))
    service = make("Service", "web", spec={"selector": {"app": "web"}})
    pods = [pod(name, labels={"app": "web"}) for name in ("p", "q")]
    story.at(0, node("a", zone="x"), node("b", zone="y", taints=[taint("shut")]), service, *pods)
    assert story.node_of("q") is None
    assert story.at(5, {"type": "DELETED", "object": service}).node_of("q") == "a"
