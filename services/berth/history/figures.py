"""The table of figures. Its windows go by the records' time, so an old journal counts as a new one does."""

from datetime import datetime
from math import ceil

from msgspec import Struct

from berth.model.records import Bound, Evicted, Record

MAX_BINS = 180


class Window(Struct, gc=False):
    """One second in which a figure moved. `pending` is as of `seq`, the last record counted."""

    seq: int = 0
    pending: int = 0
    bound: int = 0
    evicted: int = 0


class Series(Struct):
    """Bins of `step` seconds from `start`, a Unix time. `pending` is the most that a second ended with."""

    start: int
    step: int
    pending: list[int]
    bound: list[int]
    evicted: list[int]


class Figures:
    """`changed` holds the keys of the rows that were written or deleted, until a shell clears it."""

    def __init__(self) -> None:
        self.rows: dict[str, Window] = {}
        self.changed: set[str] = set()

    def count(self, record: Record, time: datetime, pending: int) -> None:
        """A row knows its own last `seq`, so the journal may be offered again from any point."""
        key = str(int(time.timestamp()))
        window = self.rows.get(key) or self.rows.setdefault(key, Window())
        if window.seq >= record.seq:
            return
        window.seq, window.pending = record.seq, pending
        window.bound += type(record) is Bound and not record.advisory
        window.evicted += type(record) is Evicted and not record.advisory
        self.changed.add(key)

    def forget(self, before: datetime) -> None:
        """The last of the old windows stays, since it tells how many pods were pending from then on."""
        limit = before.timestamp()
        for key in sorted((key for key in self.rows if int(key) < limit), key=int)[:-1]:
            del self.rows[key]
            self.changed.add(key)

    def series(self, since: datetime, until: datetime) -> Series:
        windows = sorted((int(key), window) for key, window in self.rows.items())
        end = int(until.timestamp())
        start = min(max(int(since.timestamp()), windows[0][0] if windows else end), end)
        step = ceil((end - start + 1) / MAX_BINS)
        count = (end - start) // step + 1
        series = Series(start, step, [0] * count, [0] * count, [0] * count)

        ends = [*(second for second, _ in windows[1:]), end + 1]
        for (second, window), lasts_until in zip(windows, ends, strict=False):
            if start <= second <= end:
                series.bound[(second - start) // step] += window.bound
                series.evicted[(second - start) // step] += window.evicted
            first, last = max(second, start), min(lasts_until - 1, end)
            for index in range((first - start) // step, (last - start) // step + 1) if first <= last else ():
                series.pending[index] = max(series.pending[index], window.pending)
        return series
