import json
import random
from datetime import UTC, datetime
from pathlib import Path

import pytest

from berth.admission import Admission
from berth.inputs.files import documents_in
from berth.model.cluster import Cluster
from berth.model.codec import encode
from berth.model.config import Config
from berth.model.decoding import MAX_OBJECT_BYTES, decode_events
from berth.model.errors import BadInputError
from berth.model.events import Alive, Apply, Delete, EndSync, Skip, StartSync, Undo, as_watch_event
from berth.model.records import decode_record
from tests.support.objects import apart, deleted, lease, make, node, pod, spread, taint

SAMPLES = Path(__file__).parents[1] / "data" / "samples"
NOON = "2026-01-01T12:00:00Z"
TEMPLATE = {"spec": {"containers": [{"name": "main", "image": "app:1"}]}}


def decoded(document, namespace="default"):
    return decode_events(json.dumps(document).encode(), namespace)


def refusal(document):
    with pytest.raises(BadInputError) as caught:
        decode_events(document if isinstance(document, bytes) else json.dumps(document).encode())
    return str(caught.value)


def assert_journaled(events):
    """Admission takes the events, and whoever reads the journal gets the same records back."""
    journal = []
    admission = Admission(Cluster(), lambda record, _: journal.append(record))
    admission.start("test", Config())
    for event in events:
        admission.advance(event.time or admission.now)
        admission.admit(event)
    admission.tick()
    admission.checkpoint({})
    assert [decode_record(encode(record)) for record in journal] == journal


def test_a_watch_event_carries_its_time_and_source():
    [event] = decoded(
        {"type": "ADDED", "time": "2026-01-01T13:00:00.123456789+01:00", "source": "east", "object": pod("a")}
    )
    assert (event.object.key, event.source) == ("default/a", "east")
    assert event.time == datetime(2026, 1, 1, 12, 0, 0, 123457, UTC)


def test_the_namespace_fills_in_only_where_one_belongs():
    listed = [pod("a"), pod("b", namespace="own"), make("Node", "n1", namespace="stray")]
    assert [event.object.key for event in decoded(listed, "shop")] == ["shop/a", "own/b", "n1"]


def test_a_deletion_needs_only_metadata():
    [event] = decoded(deleted({"kind": "Pod", "metadata": {"name": "a", "uid": "u"}, "spec": "anything"}))
    assert (type(event), event.kind, event.metadata.key, event.metadata.uid) == (
        Delete,
        "Pod",
        "default/a",
        "u",
    )


def test_nulls_are_fields_left_out():
    with_nulls = pod("a", tolerations=None, affinity=None, status=None, metadata={"creationTimestamp": None})
    with_nulls["metadata"]["labels"] = None
    event = {"type": "ADDED", "time": None, "source": None, "object": with_nulls}
    assert decoded(event) == decoded(pod("a"))
    assert decoded({"kind": "PodList", "items": None}) == []


def test_the_items_of_a_typed_list_take_its_kind():
    events = decode_events((SAMPLES / "api-pod-list.json").read_bytes())
    assert [event.object.kind for event in events] == ["Pod"] * 19


@pytest.mark.parametrize(
    ("written", "milli"),
    [
        (0.5, 500),
        ("0.5", 500),
        ("129e6", 129 * 10**9),
        (129e6, 129 * 10**9),
        ("1.5Gi", 1500 * 2**30),
        (0.1, 100),
        ("1n", 1),
        ("1e99", 1000 * (2**63 - 1)),
    ],
)
def test_quantities_are_exact(written, milli):
    [event] = decoded(pod("a", cpu=written))
    assert event.object.spec.containers[0].resources.requests["cpu"].milli == milli


@pytest.mark.parametrize(
    ("document", "what", "warns"),
    [
        (make("Secret", "s", type="Opaque", data={"containers": "eA=="}), "Secret", False),
        (make("Event", "e", type="Normal", source={"component": "kubelet"}, time=5), "Event", False),
        (make("AccessList", "l", "acme.test/v1", spec={}), "AccessList", False),
        (make("Node", "n1", "longhorn.io/v1beta2", spec={"taints": 3}), "Node.longhorn.io", False),
        (
            make("Service", "s", "serving.knative.dev/v1", spec={"template": TEMPLATE}),
            "Service.serving.knative.dev",
            True,
        ),
        (
            make("CronJob", "c", "batch/v1", spec={"jobTemplate": {"spec": {"template": TEMPLATE}}}),
            "CronJob",
            True,
        ),
        (make("Rollout", "r", "argoproj.io/v1alpha1", spec={"template": TEMPLATE}), "Rollout", True),
        (
            make("ControllerRevision", "r", "apps/v1", data={"spec": {"template": TEMPLATE}}),
            "ControllerRevision",
            False,
        ),
        ({"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy"}, "DeschedulerPolicy", True),
        (
            {"type": "BOOKMARK", "object": {"kind": "Pod", "metadata": {"resourceVersion": "9"}}},
            "BOOKMARK",
            False,
        ),
        ({"type": "ERROR", "object": {"kind": "Status", "code": 410}}, "ERROR", True),
    ],
)
def test_what_berth_does_not_read_is_skipped(document, what, warns):
    [skip] = decoded(document)
    assert (type(skip), skip.what, bool(skip.warning)) == (Skip, what, warns)


@pytest.mark.parametrize(
    ("document", "said"),
    [
        (
            pod("a", namespace="shop", cpu="lots"),
            "Pod shop/a: `spec.containers[0].resources.requests[cpu]`: 'lots' is not",
        ),
        (pod("a", cpu="-1"), "must not be negative"),
        (
            pod("a", labels={"a": "", "b": None, "version": 1, "z": 2}),
            "Pod a: `metadata.labels[version]`: Expected `str`, got `int`; put it in quotes",
        ),
        (pod("a", priority=10**30), "`spec.priority`"),
        (pod("a", tolerations=[{"operator": "Exists", "tolerationSeconds": 10**30}]), "tolerationSeconds"),
        (pod("a/b"), "`metadata.name`: a name cannot hold spaces, slashes"),
        (make("Node.", "n1"), "is not the name of a kind"),
        (make("PodDisruptionBudget", "b", "policy/v1", spec={"minAvailable": "1"}), "a percentage such as"),
        (pod(None), "Pod: `metadata.name` is missing"),
        (deleted(pod(None)), "`metadata.name` is missing"),
        (pod("a") | {"kind": "pod"}, "`kind` must be written Pod"),
        (
            pod("a", metadata={"deletionTimestamp": "9999-12-31T23:59:59-10:00"}),
            "`metadata.deletionTimestamp`",
        ),
        ({"type": "ADDED", "time": "0001-01-01T00:00:00+10:00", "object": pod("a")}, "outside the years"),
        ({"type": "ADDED", "time": "2026-01-01T00:00:00", "object": pod("a")}, "`time`"),
        ({"type": "ALIVE", "time": "9999-01-01T00:00:00Z"}, "outside the years"),
        ({"type": "ADDED"}, "has no `object`"),
        ({"type": "ADDED", "object": {"metadata": {}}}, "has no `kind`"),
        ({"type": "Added", "object": pod("a")}, "`type` is ADDED, MODIFIED or DELETED"),
        ({"type": "UNDO"}, "`seq`"),
        ({"kind": "List", "items": [pod("a"), pod("b", containers=[])]}, "item 2: Pod b: `spec.containers`"),
        (
            make(
                "Deployment", "d", "apps/v1", spec={"selector": {}, "template": TEMPLATE, "replicas": 10**9}
            ),
            "`spec.replicas`: Expected `int` <= 500000",
        ),
        (b"", "truncated"),
        (b"7", "Expected `object`"),
        (b'{"kind": "Pod", "metadata": {"name": "\xff"}}', "UTF-8"),
        (b'{"kind": "Pod", "metadata": {"name": "\\ud800"}}', ""),
        (b'{"kind": "Node", "metadata": {"name": "n"}, "status": {"capacity": {"cpu": NaN}}}', "malformed"),
    ],
)
def test_a_refusal_names_the_object_and_the_field(document, said):
    assert said in refusal(document)


def test_input_past_a_limit_is_refused():
    assert "4 MiB" in refusal(pod("a", metadata={"annotations": {"big": "x" * MAX_OBJECT_BYTES}}))
    assert "nested too deeply" in refusal(b'{"kind": "Pod", "x": ' + b"[" * 10**6)


def test_a_refusal_does_not_quote_what_berth_does_not_read():
    broken = pod("a", cpu="lots", metadata={"annotations": {"token": "hunter2"}})
    broken["spec"]["containers"][0]["env"] = [{"name": "PASSWORD", "value": "hunter2"}]
    for document in (broken, {"type": "hunter2"}, json.dumps(broken).encode()[:-3]):
        assert "hunter2" not in refusal(document)


def test_extremes_that_are_accepted_can_be_journaled():
    huge = pod("a", cpu="9" * 40 + "e99", resources={"limits": {"memory": "1Ei"}})
    assert_journaled(decoded([huge, pod(None, metadata={"generateName": "x" * 253})]))


def sample_documents():
    for path in sorted(SAMPLES.iterdir()):
        yield from (document for _, document in documents_in(str(path)))


def test_every_event_survives_being_written_as_a_watch_event():
    time = datetime.fromisoformat(NOON)
    events = [event for document in sample_documents() for event in decode_events(document)]
    events += [
        Delete(each.object.kind, each.object.metadata, time=time) for each in events if type(each) is Apply
    ]
    events += [
        StartSync(True, ("Pod",), source="s"),
        EndSync(),
        Undo(2**40, "why"),
        Alive(0),
        Skip("Job", "w", time=time),
    ]
    assert [again for event in events for again in decoded(as_watch_event(event))] == events


ODD_VALUES = [
    *(None, True, 0, -1, 2**31, 2**63, 10**400, 1e308, -0.0, "", "x" * 300, "a/b", "\x00", "\ud800", "1e99"),
    *(
        "Pod",
        "List",
        "UNDO",
        "0001-01-01T00:00:00+23:59",
        "9999-12-31T23:59:59-23:59",
        [],
        {},
        [None],
        [{}],
        {"": ""},
    ),
]


def places_in(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places_in(value[key])


def test_whatever_is_accepted_can_be_journaled():
    rich = pod(
        "a",
        cpu="1",
        labels={"app": "a"},
        metadata={"uid": "u", "resourceVersion": "1", "creationTimestamp": NOON, "generateName": "a-"},
        resources={"limits": {"cpu": "2"}},
        affinity=apart(app="a"),
        topologySpreadConstraints=[spread(app="a") | {"matchLabelKeys": ["app"]}],
        tolerations=[{"key": "k", "tolerationSeconds": 5}],
    )
    seeds = [
        *(
            {"type": "ADDED", "time": NOON, "source": "s", "object": each}
            for each in (rich, node("n", taints=[taint("k")]), lease("n"))
        ),
        *(json.loads(document) for _, document in documents_in(str(SAMPLES / "shop.yaml"))),
        deleted(rich),
        {"kind": "PodList", "items": [rich]},
        {"type": "UNDO", "seq": 1, "time": NOON},
        {"type": "ALIVE", "withinSeconds": 5, "source": "s"},
        {"type": "SYNC_STARTED", "full": True, "kinds": ["Pod"]},
        {"type": "ERROR", "object": {"code": 410}},
    ]
    dice, accepted = random.Random(1), 0
    for _ in range(4000):
        mutant = json.loads(json.dumps(dice.choice(seeds)))
        holder, key = dice.choice(list(places_in(mutant)))
        holder[key] = dice.choice(ODD_VALUES)
        document = bytearray(json.dumps(mutant).encode())
        if dice.random() < 0.2:
            document[dice.randrange(len(document))] = dice.randrange(256)
        try:
            events = decode_events(bytes(document))
        except BadInputError:
            continue
        accepted += 1
        assert_journaled(events)
    assert 500 < accepted < 3500
