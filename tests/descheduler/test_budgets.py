"""Budgets hold as they do in the Eviction API, both in the plan and before the judge."""

import pytest

from berth.descheduler import Descheduler
from berth.model.records import Evicted, Proposal, Refused
from tests.descheduler.builders import UNREADY, budget, evicted, names_evicted, policy, replicas
from tests.support.objects import node, taint
from tests.support.story import Story

TAINTS = policy("RemovePodsViolatingNodeTaints")
NODES = [node("a", taints=[taint("repair")]), node("b")]

CASES = {
    "allows two": ([budget("web", 2)], {}, 2),
    "is spent": ([budget("web", 0)], {}, 0),
    "has no status yet": ([budget("web")], {}, 0),
    "covers other pods": ([budget("db", 0)], {}, 3),
    "is in another namespace": ([budget("web", 0)], {"namespace": "shop"}, 3),
    "has no selector": ([budget("web", 0, selector=None)], {}, 3),
    "has an empty selector": ([budget("web", 0, selector={})], {}, 0),
    "is one of two": ([budget("web", 5), budget("web", 5, name="again")], {}, 0),
    "does not guard pending pods": ([budget("web", 0)], {"status": {"phase": "Pending"}}, 3),
    "guards pods that report nothing": ([budget("web", 1)], {"status": {}}, 1),
    "lets unready pods go while healthy": ([budget("web", 0, healthy=3)], {"status": UNREADY}, 3),
    "keeps unready pods while disrupted": ([budget("web", 0, healthy=2)], {"status": UNREADY}, 0),
    "charges unready pods if it wants none": ([budget("web", 1, desired=0)], {"status": UNREADY}, 1),
    "always lets unready pods go": (
        [budget("web", 0, healthy=0, unhealthyPodEvictionPolicy="AlwaysAllow")],
        {"status": UNREADY},
        3,
    ),
}


def propose_by_hand(story, key):
    epoch, pod = story.cluster.epochs["descheduler"], story.pod(key)
    eviction = Evicted(pod.key, pod.uid, pod.node, "ByHand")
    story.replay.admission.judge(
        Proposal("descheduler", epoch.seq, epoch.last_number + 1, story.cluster.seq, (eviction,))
    )


@pytest.mark.parametrize(("budgets", "fields", "expected"), CASES.values(), ids=CASES)
def test_the_plan_keeps_to_a_budget_that(budgets, fields, expected):
    story = Story([Descheduler], descheduler=TAINTS).at(
        0, *NODES, *budgets, *replicas("web", "aaa", **fields)
    )
    assert (len(story.records(Evicted)), story.records(Refused)) == (expected, [])


@pytest.mark.parametrize("interrupted", [False, True])
@pytest.mark.parametrize(("budgets", "fields", "expected"), CASES.values(), ids=CASES)
def test_the_judge_keeps_to_a_budget_that(budgets, fields, expected, interrupted):
    story = Story([Descheduler]).at(0, *NODES, *budgets, *replicas("web", "aaa", **fields))
    for second, key in enumerate(list(story.cluster.pods), start=1):
        propose_by_hand(story.at(second) if interrupted else story, key)
    assert (len(story.records(Evicted)), len(story.records(Refused))) == (expected, 3 - expected)


def test_a_failed_pod_costs_nothing():
    failed = replicas("web", "aa", status={"phase": "Failed"})
    written = policy("RemoveFailedPods", {"minPodLifetimeSeconds": 0})
    assert evicted(written, *NODES, budget("web", 0), *failed) == ["web-0", "web-1"]


def test_evictions_count_until_the_budget_is_reported_again():
    story = Story([Descheduler], descheduler=TAINTS).at(0, *NODES, budget("web", 1), *replicas("web", "aaa"))
    assert names_evicted(story.at(300)) == ["web-0"]
    assert names_evicted(story.at(400, budget("web", 1)).at(600)) == ["web-0", "web-1"]


def test_an_undone_eviction_is_given_back():
    story = Story([Descheduler], descheduler=TAINTS).at(0, *NODES, budget("web", 1), *replicas("web", "aaa"))
    story.at(1, {"type": "UNDO", "seq": story.records(Evicted)[0].seq}).at(300)
    assert names_evicted(story) == ["web-0", "web-0"]
