"""Quantities, taints and selectors as a person would write them."""

from collections.abc import Iterable

from berth.model.node import HOSTNAME, REGION, ZONE, Taint
from berth.model.selectors import Requirement
from berth.wording import a_few

_BYTE_UNITS = (("Ti", 2**40), ("Gi", 2**30), ("Mi", 2**20), ("Ki", 2**10))
_DECIMAL_UNITS = (("T", 10**12), ("G", 10**9), ("M", 10**6))


def is_bytes(resource: str) -> bool:
    return resource in ("memory", "ephemeral-storage") or resource.startswith("hugepages-")


def written(resource: str, amount: int) -> str:
    """A quantity that is exact, but for bytes that fit no unit: those round up to whole Mi."""
    if resource == "cpu":
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    if not (is_bytes(resource) and amount):
        return str(amount)
    for unit, size in (*_BYTE_UNITS[:3], *_DECIMAL_UNITS):
        if amount % size == 0:
            return f"{amount // size}{unit}"
    return f"{-(-amount // 2**20)}Mi" if amount > 2**20 else str(amount)


def roughly(resource: str, amount: int) -> str:
    """For totals, which are read and not typed."""
    units = _BYTE_UNITS if is_bytes(resource) else ()
    unit, size = next((each for each in units if amount >= each[1]), ("", 1000 if resource == "cpu" else 1))
    return f"{amount / size:,.1f}".removesuffix(".0") + unit


def taint_text(taint: Taint) -> str:
    return f"{taint.key}={taint.value}:{taint.effect}" if taint.value else taint.identity


def domain_text(topology_key: str) -> str:
    return {HOSTNAME: "node", ZONE: "zone", REGION: "region"}.get(topology_key, topology_key)


def selector_text(requirements: Iterable[Requirement]) -> str:
    return ",".join(map(_requirement_text, requirements)) or "any labels"


def _requirement_text(required: Requirement) -> str:
    key, values = required.key, required.values
    if not values:
        return key if required.operator == "Exists" else f"!{key}"
    if len(values) > 1:
        return f"{key} {required.operator.lower()} ({a_few(values)})"
    return key + {"In": "=", "NotIn": "!=", "Gt": ">", "Lt": "<"}[required.operator] + values[0]
