import json
import re
from pathlib import Path
from typing import get_args

import pytest
from jsonschema import Draft202012Validator

from berth.kafka.topics import OUTPUTS, Topics
from berth.model import records
from berth.model.codec import to_document
from berth.model.errors import BadInputError
from berth.model.node import Taint
from schemas.generate import FOLDER, SCHEMA, documents
from tests.support.objects import deleted, lease, make, node, pod
from tests.support.story import Story, events_of

PAGE = Path(__file__).parents[2] / "docs" / "topics.md"


def validator_of(name):
    return Draft202012Validator(json.loads(documents()[SCHEMA]) | {"$ref": f"#/$defs/{name}"})


def test_the_files_are_current():
    stale = [name for name, text in documents().items() if (FOLDER / name).read_text() != text]
    assert not stale, "run `make schemas`"


def test_the_schema_is_valid_and_has_all_that_the_asyncapi_document_names():
    schema = json.loads(documents()[SCHEMA])
    Draft202012Validator.check_schema(schema)
    assert set(re.findall(r"#/\$defs/(\w+)", "".join(documents().values()))) <= set(schema["$defs"])


def test_a_real_journal_fits_the_schema():
    story = Story().at(0, node("a", cpu="2"), node("b", conditions={"Ready": "False"}), lease("a"))
    story.at(1, pod("low", cpu="2")).at(2, pod("high", cpu="2", priority=9)).at(
        3, deleted(pod("low"))
    ).run_out()
    assert {records.Bound, records.Nominated, records.Evicted, records.Tainted} <= set(
        map(type, story.journal)
    )
    validator = validator_of("Record")
    for record in story.journal:
        validator.validate(to_document(record))
    assert not validator.is_valid({"type": "Bound", "pod": "default/web"})


def test_the_schema_takes_the_events_that_berth_takes():
    validator = validator_of("Event")
    shown = [
        json.loads(line) for line in PAGE.read_text().splitlines() if re.match(r'{"type": "[A-Z_]+"', line)
    ]
    assert len(shown) >= 5
    for event in [*shown, node("a"), make("ConfigMap", "c"), {"kind": "List", "items": [pod("a", cpu=0.5)]}]:
        assert events_of(event)
        validator.validate(event)
    for event in [{"type": "UNDO"}, {"type": "ADDED"}, {"kind": "Pod"}, pod("a/b")]:
        assert not validator.is_valid(event)
        with pytest.raises(BadInputError):
            events_of(event)


def test_the_manual_names_every_record():
    page = PAGE.read_text()
    assert [kind.__name__ for kind in get_args(records.Record) if f"`{kind.__name__}`" not in page] == []


def test_every_outcome_has_a_topic_and_an_undone_follows_its_decision():
    assert {*OUTPUTS, records.Undone} == set(get_args(records.Outcome))
    output_of = Topics("c").output_of
    taint = Taint("key", "NoSchedule")
    assert output_of(records.Undone(1, "Tainted", "a", taint=taint)) == ("berth.c.taints", b"a")
    assert output_of(records.Undone(1, "Evicted", "a", "ns/web")) == ("berth.c.evictions", b"ns/web")
    assert output_of(records.Untainted("a", taint)) == ("berth.c.taints", b"a")
