"""`python -m tests.formats.generate [NAME]` writes a folder of fixtures in today's formats.

A folder that a release has shipped with is never written again: give the new one a new NAME.
"""

import json
import sys
from pathlib import Path

from berth.model import snapshot
from berth.model.codec import encode
from berth.model.records import JOURNAL_FORMAT, Record
from berth.model.snapshot.stored import Chunk, State
from tests.formats.contents import facts_of, folded
from tests.formats.every_record import every_record
from tests.formats.filling import defaults_in

STORED_TYPES = (Record, Chunk, State)
# How many records follow the earlier of the two snapshots.
TAIL = 20


def generate(folder):
    journal = every_record()
    files = {
        "journal.jsonl": map(encode, journal.records),
        "snapshot-midway.jsonl": snapshot.dump(folded(journal.records[:-TAIL])),
        "snapshot-at-end.jsonl": snapshot.dump(journal.cluster),
        "state.json": [json.dumps(facts_of(journal.cluster), indent=2).encode()],
        "defaults.jsonl": map(encode, defaults_in(*STORED_TYPES).items()),
    }
    folder.mkdir(exist_ok=True)
    for name, lines in files.items():
        (folder / name).write_bytes(b"".join(line + b"\n" for line in lines))


if __name__ == "__main__":
    generate(Path(__file__).parent / (sys.argv[1] if sys.argv[1:] else str(JOURNAL_FORMAT)))
