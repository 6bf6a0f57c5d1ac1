"""Journals to check, as lists of documents that a test can tamper with."""

import json

from berth.model.codec import encode, to_document
from berth.verify import verify
from tests.support.objects import deleted, node, pod
from tests.support.story import Story


def small_story(**config):
    """Two pods are bound, a third waits for room, and a fourth preempts."""
    story = Story(**config)
    story.at(0, node("n1", cpu="2"), node("n2", cpu="2"), pod("a", cpu="2"), pod("b", cpu="2"))
    story.at(10, pod("c", cpu="2"))
    story.at(20, deleted(pod("a")))
    return story.at(30, pod("urgent", cpu="2", priority=10)).run_out()


def documents_of(records):
    return [to_document(record) for record in records]


def report_on(documents):
    lines = (each if isinstance(each, bytes) else encode(each) for each in documents)
    return verify(enumerate(lines, start=1))


def first(documents, kind, **fields):
    return next(each for each in documents if each["type"] == kind and fields.items() <= each.items())


def without(documents, *removed):
    """As if the removed records had never been: all that counts records or proposals is renumbered."""
    kept = json.loads(json.dumps([each for each in documents if each not in removed]))
    gone = {(each["epoch"], each["number"]) for each in removed} - {
        (each.get("epoch"), each.get("number")) for each in kept
    }
    for each in kept:
        stamps = each.get("proposal", each)
        if "number" in stamps:
            stamps["number"] -= sum(epoch == stamps["epoch"] and at < stamps["number"] for epoch, at in gone)
        for holder in (each, each.get("proposal", {}), *each.get("proposal", {}).get("decisions", ())):
            for field in holder.keys() & {"seq", "basis", "cause", "epoch", "replaces", "undoes"}:
                holder[field] -= sum(other["seq"] <= holder[field] for other in removed)
    return kept


def by_another_version(documents):
    """Leaves only the checks that need no service and no judge."""
    return [each | {"version": "0.0.0"} if each["type"] == "Started" else each for each in documents]
