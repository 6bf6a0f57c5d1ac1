"""Walks the stored types, so that a fixture has every field without anyone listing them."""

import msgspec
from msgspec import inspect

from berth.model.codec import convert, to_document

# A node selector's `matchFields` allows no other key, and no other string minds.
TEXT = "metadata.name"
SAMPLES = {
    inspect.StrType: TEXT,
    inspect.IntType: 7,
    inspect.FloatType: 1.5,
    inspect.BoolType: True,
    inspect.DateTimeType: "2026-01-01T09:30:00.250+01:00",
    inspect.AnyType: {"free": ["form", 1]},
    inspect.CustomType: "1500m",
}


def filled(kind, /, **fields):
    """A value with something other than the default in every field, however deep, but for those given."""
    return msgspec.structs.replace(convert(_sample(inspect.type_info(kind)), kind), **fields)


def defaults_in(*types):
    """By struct and field, what a field that is left out means. That is part of a format too."""
    found = {}

    def visit(info):
        if isinstance(info, inspect.StructType) and _name_of(info) not in found:
            found[_name_of(info)] = {field.encode_name: _default_of(field) for field in info.fields}
            for field in info.fields:
                visit(field.type)
        for part in ("types", "item_types"):
            for inner in getattr(info, part, ()):
                visit(inner)
        for part in ("item_type", "value_type"):
            if hasattr(info, part):
                visit(getattr(info, part))

    for each in types:
        visit(inspect.type_info(each))
    return dict(sorted(found.items()))


def _name_of(struct):
    return struct.cls.__name__ + (" in a snapshot" if "snapshot" in struct.cls.__module__ else "")


def _default_of(field):
    if field.required:
        return "required"
    return to_document(field.default_factory() if field.default is msgspec.NODEFAULT else field.default)


def _sample(info, default=None):
    match info:
        case inspect.StructType():
            tag = {info.tag_field: info.tag} if info.tag_field else {}
            return tag | {field.encode_name: _sample(field.type, field.default) for field in info.fields}
        case inspect.UnionType():
            return _sample(next(each for each in info.types if not isinstance(each, inspect.NoneType)))
        case inspect.LiteralType():
            choices = [value for value in info.values if value and value != default]
            return "In" if "In" in choices else choices[0]
        case inspect.DictType():
            return {_sample(info.key_type): _sample(info.value_type)}
        case inspect.CollectionType():
            return [_sample(info.item_type)]
        case inspect.BoolType() if default is True:
            return False
        case _:
            return SAMPLES[type(info)]
