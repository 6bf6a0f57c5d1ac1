"""Writes `--journal OUT`: all of it or nothing, and never over an input."""

import gzip
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from io import BufferedIOBase, BufferedWriter
from pathlib import Path

from berth.admission.service import Sink
from berth.inputs.files import STANDARD_INPUT, files_in
from berth.model.codec import encode
from berth.model.errors import BadInputError


@contextmanager
def journal_sink(path: Path, inputs: Sequence[str]) -> Iterator[Sink]:
    for file in files_in(inputs):
        with suppress(OSError):
            if path.is_file() and path.samefile("/dev/stdin" if file == STANDARD_INPUT else file):
                raise BadInputError(f"--journal {path}: that file is an input; choose another name")
    try:
        with ExitStack() as stack:
            out: BufferedIOBase = stack.enter_context(_replacing(path))
            if path.suffix == ".gz":
                # With no name or time in its header, the file is the same on every run.
                out = stack.enter_context(gzip.GzipFile("", "wb", 6, out, mtime=0))
            yield lambda record, _: _write(out, encode(record))
    except OSError as error:
        if error.filename is None:
            raise  # A full disk or a closed pipe may be standard output's.
        raise BadInputError(f"--journal {path}: {error.strerror}") from None


def _write(out: BufferedIOBase, line: bytes) -> None:
    out.write(line + b"\n")


@contextmanager
def _replacing(path: Path) -> Iterator[BufferedWriter]:
    if path.exists() and not path.is_file():
        # A pipe or a device cannot be replaced, only written to.
        with path.open("wb") as out:
            yield out
        return
    target = path.resolve()
    draft = target.with_name(f".{target.name[:100]}.{os.getpid()}.part")
    try:
        with draft.open("wb") as out:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield out
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
