import gzip
import json
import resource
from pathlib import Path

import pytest

from berth.inputs import json_documents, read_instants, yaml_documents
from berth.inputs.files import documents_in
from berth.model.errors import BadInputError
from tests.support.objects import make, node, pod

SAMPLES = Path(__file__).parents[1] / "data" / "samples"
OBJECTS = [
    node("n1", labels={"town": "Köln {["}),
    pod("a", cpu="1"),
    make("ConfigMap", "c", data={"x": '"}\n🙂'}),
]


@pytest.fixture
def save(tmp_path):
    def saved(content, name="input"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(path)

    return saved


def events_in(*paths):
    return [event for _, events in read_instants(paths) for event in events]


def values_in(path):
    return [json.loads(document) for _, document in documents_in(path)]


def refusal(*paths):
    with pytest.raises(BadInputError) as caught:
        events_in(*paths)
    return str(caught.value)


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("api-pod-list.json", 19),
        ("kubectl-get-all.yaml", 40),
        ("kubectl-get-nodes.yaml", 6),
        ("kubectl-watch-pods.json", 38),
        ("shop.yaml", 8),
    ],
)
@pytest.mark.parametrize(
    "saved_as",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
        lambda text: gzip.compress(text.encode("utf-16")),
    ],
    ids=["notepad", "powershell", "gzip", "gzip-powershell"],
)
def test_a_sample_reads_the_same_however_it_was_saved(save, name, count, saved_as):
    clean = events_in(str(SAMPLES / name))
    assert len(clean) == count
    assert events_in(save(saved_as((SAMPLES / name).read_text("utf-8")))) == clean


@pytest.mark.parametrize("between", ["", " ", "\n", "\n\n", "\n---\n", "\n# next\n", "\n\ufeff"])
@pytest.mark.parametrize("indent", [None, 0, 2, "\t"])
def test_a_stream_of_json_values_is_split_wherever_they_end(save, between, indent):
    assert values_in(save(between.join(json.dumps(each, indent=indent) for each in OBJECTS))) == OBJECTS


@pytest.mark.parametrize("indent", [None, 1])
def test_a_value_may_break_across_blocks_at_any_byte(indent):
    values = [{"a": [True, False, None, -1.5e-3, "é🙂\\"], "b": {}}] * 2
    text = "".join(json.dumps(each, indent=indent) for each in values)
    for cut in range(1, len(text)):
        documents = json_documents.json_documents(iter([text[:cut], text[cut:]]))
        assert [json.loads(document) for _, document in documents] == values


def test_a_file_longer_than_a_block_keeps_its_line_numbers(save):
    pods = "".join(json.dumps(pod(f"p{number}"), indent=1) + "\n" for number in range(3000))
    path = save(pods + json.dumps(pod("bad", cpu="lots"), indent=1))
    assert refusal(path).startswith(
        f"{path}: line {len(pods.splitlines()) + 1}: Pod bad: `spec.containers[0]"
    )


def test_an_array_and_yaml_flow_style_are_read(save):
    assert len(events_in(save(json.dumps(OBJECTS, indent=2)))) == 3
    assert events_in(save("{kind: Node, metadata: {name: n1}}"))[0].object.key == "n1"


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        *[
            ("yes", True),
            ("Off", False),
            ("y", True),
            ("yEs", "yEs"),
            ("~", None),
            ("", None),
            ('"true"', "true"),
        ],
        *[
            ("129e6", 129_000_000),
            ("0.5", 0.5),
            ("3.0", 3),
            ("0644", 420),
            ("0o17", 15),
            ("089", 89),
            ("0x1F", 31),
        ],
        *[("1_000", 1000), ("0", 0), ("-7", -7), ("1.5Gi", "1.5Gi"), ("1.2.3", "1.2.3"), ("1e999", "1e999")],
        *[("12:30", "12:30"), ("2026-01-01", "2026-01-01"), ("=", "="), ("!!str 1", "1"), ('!!int "1"', 1)],
        ("{1: a, on: b}", {"1": "a", "true": "b"}),
    ],
)
def test_yaml_scalars_mean_what_they_do_to_kubernetes(save, written, meant):
    [read] = values_in(save(f"value: {written}"))
    assert (read["value"], type(read["value"])) == (meant, type(meant))


def test_yaml_anchors_merges_and_empty_documents(save):
    text = (
        "---\n# nothing\n---\na: &a {x: 1, z: 1}\nb: &b {x: 2, w: 2}\nc: {z: 3, <<: [*a, *b]}\nd: [*a]\n---\n"
    )
    [read] = values_in(save(text))
    assert (read["c"], read["d"]) == ({"x": 1, "z": 3, "w": 2}, [{"x": 1, "z": 1}])


ALIAS_BOMB = "a0: &a0 lol\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ('{"type": "ALIVE"}\n\n{"type": "ALIVE",}\n', "line 3: malformed JSON: trailing comma"),
        ('{"type": "ALIVE"}\n{"type": "AL', "line 2: the file ends inside the JSON value"),
        (
            '{"type": "ALIVE"\n{"type": "ALIVE"}\n',
            "line 2: malformed JSON: expected ',' or '}', in the value that starts on line 1",
        ),
        ('{"a":' * 100_000, "line 1: it is nested too deeply"),
        ("kind: Node\nmetadata:\n\tname: n1\n", "line 3: malformed YAML"),
        (
            "kind: Node\nmetadata: {name: n1}\n---\nkind: Node\nmetadata: {name: 7}\n",
            "line 4: Node: `metadata.name`",
        ),
        (
            "kind: Node\nmetadata: {name: n1}\nkind: Node\n",
            "line 3: `kind` appears twice; is a `---` missing",
        ),
        (
            "kind: Node\nmetadata:\n  name: {{ .Values.name }}\n",
            "line 3: a key is not text; is this a template",
        ),
        ("a: &a [*a]", "line 1: an alias has no anchor"),
        ("# nothing\n", "is empty"),
        ("a: {<<: 1}", "line 1: `<<` takes a mapping"),
        (ALIAS_BOMB, "aliases expand past the limit of 64 MiB"),
        ("a: " + "[" * 200 + "]" * 200, "line 1: it is nested past the limit of 200 levels"),
        ("NAME   READY\nweb-1  1/1\n", "line 1: this is not a Kubernetes object or event"),
        ("a: Grüße".encode("cp1252"), "it is not UTF-8 text"),
        (b"a: \x00\x01\x02\x03\x04", "neither JSON nor YAML"),
        (gzip.compress(b"kind: Node")[:-6], "the gzip data is cut short or damaged"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_a_bad_file_is_named_with_the_line_and_the_cause(save, content, said):
    path = save(content)
    message = refusal(path)
    assert message.startswith(path)
    assert said in message


@pytest.mark.parametrize(("reader", "opening"), [(json_documents, '{"a": "'), (yaml_documents, "a: ")])
def test_a_document_past_the_limit_is_refused(save, monkeypatch, reader, opening):
    monkeypatch.setattr(reader, "MAX_DOCUMENT_BYTES", 2**20)
    assert "past the limit" in refusal(save(opening + "x" * 2**22))


def test_a_folder_is_its_files_at_any_depth_each_read_once(save, tmp_path):
    for name in ("b.yaml", "a.JSON", "sub/c.jsonl", ".git/d.json", "README.md"):
        save(json.dumps(node(Path(name).stem)), name)
    save(gzip.compress(json.dumps(node("e")).encode()), "sub/e.yml.gz")
    events = events_in(str(tmp_path), str(tmp_path / "b.yaml"))
    assert [event.object.key for event in events] == ["a", "b", "c", "e"]


def test_a_folder_may_hold_more_files_than_can_be_open(save, tmp_path):
    for number in range(300):
        save(json.dumps(node(f"n{number}")), f"{number}.json")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (200, limits[1]))
    try:
        assert len(events_in(str(tmp_path))) == 300
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_what_cannot_be_read_is_named(tmp_path):
    assert refusal(str(tmp_path / "lost.yaml")) == f"{tmp_path}/lost.yaml: No such file or directory"
    assert refusal(str(tmp_path)).startswith(f"{tmp_path}: no file in this folder ends in .json")
