"""Which pods a replay waits for, since nominations and reservations can wake each other for ever."""

from collections import Counter

from berth.model import records
from berth.model.cluster import Cluster
from berth.model.records import Record
from berth.model.state import PodInfo

PATIENT_TRIES = 20

_FRUITLESS = {records.Unschedulable, records.Failed, records.Gated, records.Nominated, records.Reserved}


class Patience:
    """An echo is a wake-up with nothing but fruitless attempts since the pod's own."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._news_seq = cluster.seq
        self._echoes: Counter[str] = Counter()

    def observe(self, record: Record) -> None:
        """For each record that changed something."""
        if type(record) is records.Requeued:
            self._echoes[record.pod] += self._is_echo(self._cluster.pods[record.pod])
        elif type(record) not in _FRUITLESS:
            self._news_seq = record.seq
            if type(record) is records.Deleted:
                self._echoes.pop(record.key, None)

    def is_retry(self, pod: PodInfo) -> bool:
        if pod.setback is None or pod.setback.stage is None:
            return True
        return self._echoes[pod.key] >= PATIENT_TRIES and self._is_echo(pod)

    def awaits_timeout(self, pod: PodInfo) -> bool:
        return pod.attempts < PATIENT_TRIES

    def _is_echo(self, pod: PodInfo) -> bool:
        return pod.setback is not None and pod.setback.seq > self._news_seq
