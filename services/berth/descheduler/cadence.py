"""When a cycle may run. That depends only on the records seen, never on having been asked."""

from datetime import datetime, timedelta

from berth.model.cluster import Cluster
from berth.model.records import REPLAY_INSTANCE, Record, SyncEnded

# A live service folds many records between two questions, so its cycle stays open for a while.
LIVE_WINDOW = timedelta(seconds=3)
# A new cluster's first sync may be only the first of several.
SETTLING_TIME = timedelta(seconds=10)


class Cadence:
    """A cycle is open from `opened_at` until it evicts something or its window has passed."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._interval = timedelta(seconds=cluster.config.settings.descheduling_interval_seconds)
        self._live = cluster.epochs["descheduler"].instance != REPLAY_INSTANCE
        self._window = LIVE_WINDOW if self._live else timedelta()
        self._cluster_is_new = self._live and not cluster.nodes
        # Live, a new epoch waits a whole interval, so restarts cannot add cycles.
        self.due_at = cluster.time + self._interval
        self.opened_at: datetime | None = None if self._live else cluster.time

    def observe(self, record: Record) -> None:
        cluster, now = self._cluster, self._cluster.time
        if self._cluster_is_new:
            self._await_cluster(record)
        elif now >= self.due_at or now == self.opened_at:
            if cluster.syncs or (self._live and not cluster.listening):
                self.opened_at, self.due_at = None, now
            else:
                self.opened_at, self.due_at = now, now + self._interval
        elif self.opened_at is not None and now > self.opened_at + self._window:
            self.close()

    def close(self) -> None:
        self.opened_at = None

    def _await_cluster(self, record: Record) -> None:
        """Without a sync nothing says when the cluster is all there, so it gets a whole interval."""
        cluster = self._cluster
        wait = min(SETTLING_TIME, self._interval) if isinstance(record, SyncEnded) else self._interval
        self.due_at = cluster.time + wait
        self._cluster_is_new = bool(cluster.syncs) or not cluster.nodes
