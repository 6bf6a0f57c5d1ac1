"""Counts, lists, times and tables as a person would write them."""

from collections.abc import Iterator, Sequence

MAX_EXAMPLES = 3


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


def table(rows: Sequence[Sequence[str]], alignments: str) -> Iterator[str]:
    """`alignments` has a `<` or a `>` for each column."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, alignments, widths, strict=True)
        yield "  " + "  ".join(f"{cell:{alignment}{width}}" for cell, alignment, width in cells).rstrip()
