"""Reads a selector in its text form, such as `pool in (a, b),!spot`."""

import re

from berth.model.errors import BadInputError
from berth.model.selectors import Requirement, Selector

_KEY = r"(?P<key>\w[\w./-]*)"
_REQUIREMENT = re.compile(
    rf"(?P<absent>!\s*)?{_KEY}"
    r"(?:\s*(?P<sign>==?|!=|<|>)\s*(?P<value>[\w.-]*)|\s+(?P<word>in|notin)\s*\((?P<values>[\w.,\s-]*)\))?",
    re.ASCII,
)
_COMMA_OUTSIDE_PARENTHESES = re.compile(r",(?![^(]*\))")


def parse_selector(text: str) -> Selector:
    if not text.strip():
        return Selector()
    return Selector(tuple(_requirement(part.strip()) for part in _COMMA_OUTSIDE_PARENTHESES.split(text)))


def _requirement(text: str) -> Requirement:
    parts = _REQUIREMENT.fullmatch(text)
    if parts is not None:
        key, operator, value = parts["key"], parts["sign"] or parts["word"], parts["value"]
        if operator is None:
            return Requirement(key, "DoesNotExist" if parts["absent"] else "Exists")
        if not parts["absent"] and operator not in "<>":
            values = (value,) if parts["sign"] else tuple(each.strip() for each in parts["values"].split(","))
            return Requirement(key, "NotIn" if operator in ("!=", "notin") else "In", values)
        if not parts["absent"] and value.isdecimal():
            return Requirement(key, "Lt" if operator == "<" else "Gt", (value,))
    raise BadInputError(f"`nodeSelector` has {text!r}, which is not like `a=b`, `a in (b, c)` or `!a`")
