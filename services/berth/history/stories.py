"""The table of each pod's and node's story."""

from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from berth.explain import StoryLine
from berth.model.cluster import Cluster

# With the limit on its lines, this keeps a story within one Kafka message.
MAX_TEXT = 1000
# A story that is cut short keeps these, since they tell how it began.
OPENING_LINES = 4


class Story(Struct):
    lines: list[StoryLine]
    left_out: int = 0


class Stories:
    """`changed` holds the keys of the rows that were written or deleted, until a shell clears it."""

    def __init__(self, max_lines: int | None) -> None:
        self.rows: dict[str, Story] = {}
        self.changed: set[str] = set()
        self._max_lines = max_lines

    def of(self, kind: str, key: str) -> Story | None:
        return self.rows.get(f"{kind}/{key}")

    def add(self, line: StoryLine) -> None:
        """A row knows its own last `seq`, so the journal may be offered again from any point."""
        key = f"{line.kind}/{line.key}"
        story = self.rows.get(key) or self.rows.setdefault(key, Story([]))
        if story.lines and story.lines[-1].seq >= line.seq:
            return
        is_long = len(line.text) > MAX_TEXT
        story.lines.append(replace(line, text=line.text[:MAX_TEXT] + "…") if is_long else line)
        if self._max_lines and len(story.lines) > self._max_lines:
            del story.lines[OPENING_LINES]
            story.left_out += 1
        self.changed.add(key)

    def forget(self, cluster: Cluster, before: datetime, ended_kept: int) -> None:
        """Only the stories of what is gone are ever forgotten, the oldest first."""
        ended = sorted(
            (last.seq, last.time, key)
            for key, story in self.rows.items()
            if (last := story.lines[-1]).seq <= cluster.seq and cluster.find(last.kind, last.key) is None
        )
        for position, (_, time, key) in enumerate(ended):
            if time < before or position < len(ended) - ended_kept:
                del self.rows[key]
                self.changed.add(key)
