"""Turns YAML into JSON, as kubectl does.

Documents are built from libyaml's events. PyYAML's own loader is several times slower, overflows the C stack
on deep nesting, and cannot tell how far aliases expand.
"""

from collections.abc import Iterator
from typing import Any

import msgspec
import yaml

from berth.inputs.json_documents import MAX_DOCUMENT_BYTES, TOO_LARGE, Document
from berth.inputs.yaml_scalars import as_key, plain_scalar
from berth.model.errors import BadInputError

MAX_DEPTH = 200
MAX_ALIASED_BYTES = 64 * 2**20

_TYPED_TAGS = frozenset(f"tag:yaml.org,2002:{name}" for name in ("bool", "int", "float", "null"))
_encode = msgspec.json.Encoder().encode


def yaml_documents(blocks: Iterator[str]) -> Iterator[Document]:
    try:
        yield from _Builder(blocks).documents()
    except yaml.MarkedYAMLError as error:
        context = f" {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise BadInputError(f"line {line}: malformed YAML: {error.problem}{context}") from None
    except yaml.reader.ReaderError as error:
        raise BadInputError(f"byte {error.position}: neither JSON nor YAML: {error.reason}") from None


class _Builder:
    def __init__(self, blocks: Iterator[str]) -> None:
        self._blocks = blocks
        self._document_size = 0
        self._aliased_bytes = 0
        # Held as JSON, so that an alias costs exactly what it adds to the document.
        self._anchors: dict[str, msgspec.Raw] = {}
        self._next: Any = yaml.CSafeLoader(self).get_event

    def read(self, _size: int = -1) -> str:
        """libyaml pulls its text from here, and keeps what it is given beyond `_size`."""
        block = next(self._blocks, "")
        self._document_size += len(block)
        if self._document_size > MAX_DOCUMENT_BYTES:
            raise BadInputError(TOO_LARGE)
        return block

    def documents(self) -> Iterator[Document]:
        while (event := self._next()) is not None:
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors.clear()
                self._document_size = self._aliased_bytes = 0
                root = self._next()
                if (value := self._value(root, 0)) is not None:
                    yield root.start_mark.line + 1, _encode(value)

    def _value(self, event: Any, depth: int) -> Any:
        kind = type(event)
        value: object
        if kind is yaml.ScalarEvent:
            unquoted = event.implicit[0] or event.tag in _TYPED_TAGS
            value = plain_scalar(event.value) if unquoted else event.value
        elif kind is yaml.AliasEvent:
            return self._aliased(event)
        elif depth >= MAX_DEPTH:
            raise _refusal(event, f"it is nested past the limit of {MAX_DEPTH} levels")
        elif kind is yaml.MappingStartEvent:
            value = self._mapping(depth + 1)
        else:
            value = self._sequence(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = self._counted(event, msgspec.Raw(_encode(value)))
        return value

    def _sequence(self, depth: int) -> list[object]:
        items = []
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            item = self._value(event, depth)
            # As JSON, the items of a long List take a tenth of the memory.
            items.append(msgspec.Raw(_encode(item)) if depth <= 2 else item)
        return items

    def _mapping(self, depth: int) -> dict[str, object]:
        mapping: dict[str, object] = {}
        merged: dict[str, object] = {}
        while type(event := self._next()) is not yaml.MappingEndEvent:
            key = self._value(event, depth)
            if type(key) is not str:
                key = _key(event, key)
            value = self._value(self._next(), depth)
            if key == "<<":
                merged = _merged(event, value) | merged
            elif depth == 1 and key in mapping:
                raise _refusal(event, f"`{key[:63]}` appears twice; is a `---` missing between two objects?")
            else:
                mapping[key] = value
        return merged | mapping if merged else mapping

    def _aliased(self, alias: yaml.AliasEvent) -> msgspec.Raw:
        if alias.anchor not in self._anchors:
            raise _refusal(alias, "an alias has no anchor before it; put text that starts with * in quotes")
        return self._counted(alias, self._anchors[alias.anchor])

    def _counted(self, event: yaml.Event, copy: msgspec.Raw) -> msgspec.Raw:
        self._aliased_bytes += len(copy)
        if self._aliased_bytes > MAX_ALIASED_BYTES:
            raise _refusal(event, f"aliases expand past the limit of {MAX_ALIASED_BYTES // 2**20} MiB")
        return copy


def _key(event: yaml.Event, written: Any) -> str:
    try:
        return as_key(msgspec.json.decode(_encode(written), type=str | int | float | bool | None))
    except msgspec.ValidationError:
        raise _refusal(event, "a key is not text; is this a template that has not been rendered?") from None


def _merged(event: yaml.Event, written: object) -> dict[str, object]:
    """Of several mappings, the first to have a key wins."""
    try:
        sources = msgspec.json.decode(
            _encode(written), type=dict[str, msgspec.Raw] | list[dict[str, msgspec.Raw]]
        )
    except (msgspec.ValidationError, RecursionError):
        raise _refusal(event, "`<<` takes a mapping or a list of mappings") from None
    in_order = reversed(sources) if isinstance(sources, list) else [sources]
    return {key: value for source in in_order for key, value in source.items()}


def _refusal(event: yaml.Event, reason: str) -> BadInputError:
    assert event.start_mark is not None
    return BadInputError(f"line {event.start_mark.line + 1}: {reason}")
