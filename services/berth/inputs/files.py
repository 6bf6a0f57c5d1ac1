"""Finds the files that the user named, and reads each as a series of JSON documents."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import cast

from berth.inputs.json_documents import Document, json_documents
from berth.model.complaints import reason_of
from berth.model.errors import BadInputError

STANDARD_INPUT = "-"
SUFFIXES = (".json", ".jsonl", ".ndjson", ".yaml", ".yml")

_BLOCK_CHARACTERS = 2**18
_GZIP_MAGIC = b"\x1f"
# YAML's flow style opens with a bracket too, but leaves its keys bare.
_OPENS_AS_JSON = re.compile(r'[\s\[]*\{\s*["}]')


def files_in(paths: Sequence[str]) -> list[str]:
    """Each file once, in the order named. A folder stands for its files at any depth, in name order."""
    files: dict[str | Path, str] = {}
    for path in paths:
        if path == STANDARD_INPUT:
            files[path] = path
        else:
            for file in _files_under(Path(path)) if path and Path(path).is_dir() else [path]:
                files.setdefault(Path(file).absolute(), file)
    return list(files.values())


def name_of(path: str) -> str:
    return "standard input" if path == STANDARD_INPUT else path


def documents_in(path: str) -> Iterator[Document]:
    """A file's content decides how it is read, whatever its name."""
    try:
        blocks = _blocks(path)
        first = next(blocks)
        if _OPENS_AS_JSON.match(first):
            yield from json_documents(chain([first], blocks))
        else:
            from berth.inputs.yaml_documents import yaml_documents  # PyYAML is slow to import.

            yield from yaml_documents(chain([first], blocks))
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise BadInputError(f"{name_of(path)}: the gzip data is cut short or damaged") from None
    except OSError as error:
        raise BadInputError(f"{name_of(path)}: {error.strerror}") from None
    except (BadInputError, UnicodeError) as error:
        raise BadInputError(f"{name_of(path)}: {reason_of(error)}") from None


def _files_under(folder: Path) -> list[str]:
    files = [
        str(file)
        for file in sorted(folder.rglob("*"))
        if file.name.lower().removesuffix(".gz").endswith(SUFFIXES)
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
        and not file.is_dir()
    ]
    if not files:
        raise BadInputError(f"{folder}: no file in this folder ends in {', '.join(SUFFIXES)}")
    return files


def _opened(path: str, stack: ExitStack) -> io.TextIOWrapper:
    source = 0 if path == STANDARD_INPUT else path
    binary = stack.enter_context(open(source, "rb", closefd=path != STANDARD_INPUT))  # noqa: SIM115
    if binary.peek(1).startswith(_GZIP_MAGIC):
        binary = cast("io.BufferedReader", gzip.GzipFile(fileobj=binary))
    return stack.enter_context(io.TextIOWrapper(binary, json.detect_encoding(binary.peek(4)[:4])))


def _blocks(path: str) -> Iterator[str]:
    """Blocks end where a line does, unless the line is longer than a block.

    Reading one ahead closes a small file at once, so a folder may hold more than can be open together.
    """
    with ExitStack() as stack:
        text = _opened(path, stack)
        blocks = iter(lambda: text.read(_BLOCK_CHARACTERS) + text.readline(_BLOCK_CHARACTERS), "")
        block = next(blocks, "")
        for following in blocks:
            yield block
            block = following
    yield block
