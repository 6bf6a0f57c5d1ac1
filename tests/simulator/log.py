"""A cluster's topics, in memory. What crosses the journal or the proposals topic crosses as bytes."""

from berth.model import snapshot
from berth.model.cluster import Cluster
from berth.model.codec import encode
from berth.model.errors import BrokenJournalError
from berth.model.records import decode_record


class Log:
    def __init__(self, watchers):
        self.inputs = {"events": [], "proposals": []}
        self.lines, self.journal, self.snapshots = [], [], []
        # As with Kafka's transactional id, only the admission that started last can commit.
        self.writer = None
        self._watchers = watchers

    def commit(self, writer, batch):
        if writer is not self.writer:
            return False
        for line in map(encode, batch):
            self.lines.append(line)
            self.journal.append(decode_record(line))
            for watch in self._watchers:
                watch(self.journal[-1])
        return True

    def restore(self):
        """The newest sound snapshot, or else nothing."""
        for chunks in reversed(self.snapshots):
            try:
                return snapshot.load(chunks)
            except BrokenJournalError:
                continue
        return Cluster()
