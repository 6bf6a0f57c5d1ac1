"""The first of two passes over a journal.

A proposal is recorded some way after its basis, and nothing bounds how far. So the records go to one
temporary file and each service's proposals to another, and the second pass reads them side by side.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from tempfile import SpooledTemporaryFile
from typing import IO

from berth.model.codec import decoder, encode
from berth.model.complaints import reason_of
from berth.model.errors import BrokenJournalError
from berth.model.records import BaseDecision, Record, ServiceName, decode_record
from berth.model.snapshot import Numbered
from berth.verify.entries import Recorded, entries_of, proposal_in
from berth.verify.findings import Fault, describe

IN_MEMORY_BYTES = 2**20

_decode_recorded: Callable[[bytes], Recorded] = decoder(Recorded)


class Spool(ExitStack):
    """Holds the records up to the first that is unreadable or out of sequence, which is its `fault`."""

    def __init__(self) -> None:
        super().__init__()
        self.fault: Fault | None = None
        self._records = self._new_file()
        self._proposals: dict[ServiceName, IO[bytes]] = defaultdict(self._new_file)

    def fill(self, lines: Iterable[Numbered], first_seq: int) -> None:
        for entry in entries_of(self._kept(lines, first_seq)):
            if recorded := proposal_in(entry):
                self._proposals[recorded.proposal.service].write(encode(recorded) + b"\n")

    def records(self) -> Iterator[Record]:
        return map(decode_record, _rewound(self._records))

    def proposals(self, service: ServiceName) -> Iterator[Recorded]:
        return map(_decode_recorded, _rewound(self._proposals[service]))

    def _kept(self, lines: Iterable[Numbered], first_seq: int) -> Iterator[Record]:
        for seq, (line, value) in enumerate(lines, start=first_seq):
            try:
                record = decode_record(value)
            except (ValueError, RecursionError) as error:
                problem = f"line {line} is not a record: {reason_of(error)}"
                if seq == 1:
                    raise BrokenJournalError(
                        f"{problem}; `replay --journal` and `export` write journals"
                    ) from None
                self.fault = Fault(seq, problem)
                return
            if seq == 1 and isinstance(record, BaseDecision):
                raise BrokenJournalError("these are decisions alone; `--journal` writes a whole journal")
            if record.seq != seq:
                found = f"line {line} has record {record.seq}, {describe(record)}"
                self.fault = Fault(seq, f"it is missing or out of order: {found}")
                return
            self._records.write(value.replace(b"\n", b" ") + b"\n")
            yield record

    def _new_file(self) -> IO[bytes]:
        return self.enter_context(SpooledTemporaryFile(IN_MEMORY_BYTES))


def _rewound(file: IO[bytes]) -> IO[bytes]:
    file.seek(0)
    return file
