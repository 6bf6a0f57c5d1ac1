"""Splits a stream of JSON values, whether each takes one line or many."""

import re
from collections.abc import Iterator

import msgspec

from berth.model.complaints import reason_of
from berth.model.errors import BadInputError

# A document's JSON, after the number of the line on which it starts.
Document = tuple[int, bytes]

# A `kubectl get -o json` of the largest cluster that Kubernetes supports is one document of about this size.
MAX_DOCUMENT_BYTES = 2**31
TOO_LARGE = "the document is past the limit of 2 GiB; write one object to a line instead"

_LONGEST_USUAL_LINE = 2**16
# Files joined with `cat` keep their byte order marks, and YAML's separators and comments.
_BETWEEN_VALUES = re.compile(rb"(?:\s+|\xef\xbb\xbf|---|#.*)*+")
_COMPLAINT = re.compile(r"JSON is malformed: (?P<problem>.*) \(byte (?P<offset>\d+)\)")
_skim = msgspec.json.Decoder(msgspec.Raw).decode


def json_documents(blocks: Iterator[str]) -> Iterator[Document]:
    buffer, start, line = b"", 0, 1
    while True:
        gap = _BETWEEN_VALUES.match(buffer, start)
        assert gap is not None
        line += buffer.count(b"\n", start, gap.end())
        start = gap.end()
        if document := _value_at(buffer, start, line):
            yield line, document
            line += document.count(b"\n")
            start += len(document)
            continue
        unfinished = len(buffer) - start
        if unfinished > MAX_DOCUMENT_BYTES:
            raise BadInputError(f"line {line}: {TOO_LARGE}")
        buffer, start = _extended(buffer[start:], blocks), 0
        if not buffer:
            return
        if len(buffer) == unfinished:
            raise BadInputError(f"line {line}: the file ends inside the JSON value that starts here")


def _extended(unfinished: bytes, blocks: Iterator[str]) -> bytes:
    """Growing by a factor keeps the work on a long value in proportion to its length."""
    parts, size = [unfinished], len(unfinished)
    for block in blocks:
        parts.append(block.encode())
        size += len(parts[-1])
        if size >= min(8 * len(unfinished), MAX_DOCUMENT_BYTES):
            break
    return b"".join(parts)


def _value_at(buffer: bytes, start: int, line: int) -> bytes | None:
    """None if the buffer ends before the value does."""
    rest_of_line = buffer[start : max(start, buffer.find(b"\n", start, start + _LONGEST_USUAL_LINE))]
    try:
        _skim(rest_of_line)
    except (msgspec.DecodeError, RecursionError):
        return _long_value_at(buffer, start, line)
    return rest_of_line


def _long_value_at(buffer: bytes, start: int, line: int) -> bytes | None:
    try:
        _skim(memoryview(buffer)[start:])
    except RecursionError as error:
        raise BadInputError(f"line {line}: {reason_of(error)}") from None
    except msgspec.DecodeError as error:
        # Only its complaint tells how far msgspec got. One that names no place is about the end.
        complaint = _COMPLAINT.match(str(error))
        if complaint is None:
            return None
        stop = start + int(complaint["offset"])
        if complaint["problem"] == "trailing characters":
            return buffer[start : stop - 1]
        if stop >= len(buffer) and buffer[-1] in b"+-.eE":
            return None  # A block of a very long line has ended inside a number.
        at = line + buffer.count(b"\n", start, stop)
        within = f", in the value that starts on line {line}" if at != line else ""
        raise BadInputError(f"line {at}: malformed JSON: {complaint['problem']}{within}") from None
    return buffer[start:]
