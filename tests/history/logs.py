"""Journals to show, and what the API should say of them."""

import json

from berth.history.details import node_at, pod_at
from berth.history.overview import log_of, overview_at
from berth.history.projection import Projection
from berth.model.cluster import Cluster
from berth.model.codec import to_document
from berth.model.fold import fold
from tests.support.objects import deleted, node, pod, taint
from tests.support.story import Story


def eventful():
    """`big` waits for room, and `early` is gone by second 20. `a` is tainted at 40, which evicts `big`."""
    story = Story()
    story.at(0, node("a", zone="east"), node("b", cpu="1", zone="west"), pod("early", cpu="3"))
    story.at(10, pod("big", cpu="2"), pod("huge", cpu="64", labels={"app": "db"}))
    story.at(20, deleted(pod("early")))
    story.at(30, pod("small", cpu="100m", nodeSelector={"kubernetes.io/hostname": "b"}))
    story.at(40, node("a", zone="east", taints=[taint("drain", "NoExecute")]))
    return story.at(50, deleted(pod("big")))


def folded(journal):
    cluster = Cluster()
    for record in journal:
        fold(cluster, record)
    return cluster


def projected(journal, retention=None):
    projection = Projection(retention)
    for record in journal:
        projection.apply(record)
    return projection


def answers_of(projection, pods=("early", "big", "huge", "small")):
    """By route, but for the log's name and bounds."""
    seq = projection.timeline.head.seq
    answers = {
        "log": log_of(projection, "").figures,
        "cluster": overview_at(projection, seq).nodes,
        "node?name=a": node_at(projection, seq, "a").story,
        **{f"pod?name=default/{name}": pod_at(projection, seq, f"default/{name}").story for name in pods},
    }
    return to_document(answers)


def ask(process, route):
    status, text = process.get(f"api/{route}")
    return json.loads(text) if status == 200 else None


def answers_from(process, routes):
    parts = {"log": "figures", "cluster": "nodes"}
    return {route: ask(process, route)[parts.get(route, "story")] for route in routes}
