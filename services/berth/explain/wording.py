"""Numbers, lists and rules as a person would write them."""

from collections.abc import Iterable, Iterator, Sequence

from berth.model.node import HOSTNAME, REGION, ZONE, Taint
from berth.model.selectors import Requirement

MAX_EXAMPLES = 3

_BYTE_UNITS = (("Ti", 2**40), ("Gi", 2**30), ("Mi", 2**20), ("Ki", 2**10))
_DECIMAL_UNITS = (("T", 10**12), ("G", 10**9), ("M", 10**6))


def some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def a_few(names: Sequence[str], total: int | None = None) -> str:
    """`total` is how many there are, if `names` is only the first of them."""
    shown = names[:MAX_EXAMPLES]
    rest = (len(names) if total is None else total) - len(shown)
    return ", ".join(shown) + (f" and {rest:,} more" if rest else "")


def duration(seconds: float) -> str:
    """In its two largest units, as in `2h5m`."""
    if seconds < 59.95:
        return f"{seconds:.3g}s"
    minutes, rest = divmod(round(seconds), 60)
    parts = [(minutes // 1440, "d"), (minutes // 60 % 24, "h"), (minutes % 60, "m"), (rest, "s")]
    first = next(index for index, (amount, _) in enumerate(parts) if amount)
    return "".join(f"{amount}{unit}" for amount, unit in parts[first : first + 2] if amount)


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


def table(rows: Sequence[Sequence[str]], alignments: str) -> Iterator[str]:
    """`alignments` has a `<` or a `>` for each column."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, alignments, widths, strict=True)
        yield "  " + "  ".join(f"{cell:{alignment}{width}}" for cell, alignment, width in cells).rstrip()
