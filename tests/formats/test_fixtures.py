"""Every release must open what every earlier one wrote. Mend the code, never a released fixture."""

import json
import zlib
from base64 import b64decode
from pathlib import Path
from typing import get_args

import pytest

from berth.model import snapshot
from berth.model.codec import to_document
from berth.model.kinds import KINDS
from berth.model.records import Applied, Record, decode_record
from berth.model.snapshot.chunks import state_in
from tests.formats.contents import contents_of, facts_of, folded
from tests.formats.filling import defaults_in
from tests.formats.generate import STORED_TYPES

FOLDERS = sorted(each.parent for each in Path(__file__).parent.glob("*/journal.jsonl"))
SNAPSHOTS = ["snapshot-midway.jsonl", "snapshot-at-end.jsonl"]


@pytest.fixture(params=FOLDERS, ids=lambda folder: folder.name)
def folder(request):
    return request.param


def lines_of(path):
    return path.read_bytes().splitlines()


def records_in(folder):
    return list(map(decode_record, lines_of(folder / "journal.jsonl")))


def lost_from(written, read, path=""):
    """The paths of what was written and is not there, or not the same, once read."""
    if isinstance(written, dict) and isinstance(read, dict):
        parts = [(value, read.get(name), name) for name, value in written.items()]
    elif isinstance(written, list) and isinstance(read, list) and len(written) == len(read):
        parts = list(zip(written, read, range(len(read)), strict=True))
    else:
        return [] if written == read else [path]
    return [lost for before, after, name in parts for lost in lost_from(before, after, f"{path}/{name}")]


def test_no_field_of_a_record_is_dropped(folder):
    for line in lines_of(folder / "journal.jsonl"):
        assert not lost_from(json.loads(line), to_document(decode_record(line)))


@pytest.mark.parametrize("name", SNAPSHOTS)
def test_no_field_of_a_snapshot_is_dropped(folder, name):
    chunks = lines_of(folder / name)
    written = zlib.decompress(b"".join(b64decode(json.loads(chunk)["data"]) for chunk in chunks))
    assert not lost_from(json.loads(written), to_document(state_in(chunks)))


def test_a_dropped_field_would_show():
    line = b'{"type":"Tick","seq":1,"heard":["n1"],"retired":true}'
    assert lost_from(json.loads(line), to_document(decode_record(line))) == ["/retired"]


def test_a_field_left_out_means_what_it_meant(folder):
    recorded, today = dict(map(json.loads, lines_of(folder / "defaults.jsonl"))), defaults_in(*STORED_TYPES)
    for struct, defaults in recorded.items():
        optional = {field: default for field, default in defaults.items() if default != "required"}
        assert optional.items() <= today[struct].items(), struct


def test_the_journal_folds_to_the_recorded_state(folder):
    assert facts_of(folded(records_in(folder))) == json.loads((folder / "state.json").read_bytes())


@pytest.mark.parametrize("name", SNAPSHOTS)
def test_a_snapshot_and_the_records_after_it_fold_to_the_same(folder, name):
    records, cluster = records_in(folder), snapshot.load(lines_of(folder / name))
    assert contents_of(folded(records[cluster.seq :], cluster)) == contents_of(folded(records))


def test_the_fixtures_hold_every_record_type_and_kind():
    records = [record for folder in FOLDERS for record in records_in(folder)]
    assert set(map(type, records)) == set(get_args(Record))
    assert {record.object.kind for record in records if isinstance(record, Applied)} == set(KINDS)
