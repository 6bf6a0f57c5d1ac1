"""JSON for berth's structs."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any, TypeVar

import msgspec

from berth.model.quantity import Quantity, quantity

T = TypeVar("T")

Time = Annotated[datetime, msgspec.Meta(tz=True)]


class Schema(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True, gc=False):
    """A value that is stored or sent. Fields that it does not declare are dropped on reading."""


def _read_quantity(_: type, written: object) -> Quantity:
    if type(written) is str or type(written) is int or type(written) is float:
        return quantity(written)
    raise TypeError("Expected a quantity such as 500m, 2 or 1.5Gi")


def _write_quantity(value: Quantity) -> str:
    return value.text


encode: Callable[[object], bytes] = msgspec.json.Encoder(enc_hook=_write_quantity).encode


def decoder(expected: Any) -> Callable[[bytes | msgspec.Raw], Any]:
    return msgspec.json.Decoder(expected, dec_hook=_read_quantity).decode


def convert(document: object, expected: type[T]) -> T:
    """Read plain dicts and lists as Kubernetes does: a field that is null is a field left out."""
    return msgspec.convert(_without_nulls(document), expected, dec_hook=_read_quantity)


def to_document(value: object) -> Any:
    return msgspec.json.decode(encode(value))


def _without_nulls(document: object) -> object:
    if isinstance(document, dict):
        return {name: _without_nulls(value) for name, value in document.items() if value is not None}
    if isinstance(document, list):
        return [_without_nulls(item) for item in document]
    return document
