"""The pods that wait for their turn. Parked pods are not here: hints looks after those."""

import heapq
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from berth.model.config import SchedulerConfig
from berth.model.state import PodInfo

# A rank, then how long the pod has waited, a serial number that tells live entries from stale, and its key.
Entry = tuple[Any, int, int, str]


class Queue:
    def __init__(
        self,
        config: SchedulerConfig,
        rank: Callable[[PodInfo], tuple[float, ...]],
        is_retry: Callable[[PodInfo], bool],
    ) -> None:
        self._config, self._rank, self._is_retry = config, rank, is_retry
        self._pods: dict[str, tuple[int, PodInfo]] = {}
        self._serial = 0
        self._active: list[Entry] = []
        # Pods that a change has woken, and pods that are merely being tried again.
        self._woken: list[Entry] = []
        self._retried: list[Entry] = []

    def __len__(self) -> int:
        return len(self._pods)

    def put(self, pod: PodInfo) -> None:
        self._serial += 1
        self._pods[pod.key] = self._serial, pod
        setback = pod.setback
        if setback is None or setback.stage == "PreEnqueue":
            self._activate(pod, self._serial)
        else:
            heap = self._retried if self._is_retry(pod) else self._woken
            heapq.heappush(
                heap, (setback.time + self._backoff(pod.attempts), setback.seq, self._serial, pod.key)
            )
        self._shed_stale_entries()

    def discard(self, key: str) -> None:
        self._pods.pop(key, None)

    def pop(self, now: datetime) -> PodInfo | None:
        for heap in (self._woken, self._retried):
            while heap and (ends := self._first(heap)) and ends <= now:
                _, _, serial, key = heapq.heappop(heap)
                self._activate(self._pods[key][1], serial)
        if self._first(self._active) is None:
            return None
        return self._pods.pop(heapq.heappop(self._active)[3])[1]

    def next_woken(self) -> datetime | None:
        ends: datetime | None = self._first(self._woken)
        return ends

    def next_retried(self) -> datetime | None:
        ends: datetime | None = self._first(self._retried)
        return ends

    def _backoff(self, attempts: int) -> timedelta:
        doubled = self._config.pod_initial_backoff_seconds << min(attempts - 1, 31)
        return timedelta(seconds=min(doubled, self._config.pod_max_backoff_seconds))

    def _activate(self, pod: PodInfo, serial: int) -> None:
        waiting_since = pod.setback.seq if pod.setback else pod.arrived_seq
        heapq.heappush(self._active, (self._rank(pod), waiting_since, serial, pod.key))

    def _is_live(self, entry: Entry) -> bool:
        held = self._pods.get(entry[3])
        return held is not None and held[0] == entry[2]

    def _first(self, heap: list[Entry]) -> Any:
        while heap and not self._is_live(heap[0]):
            heapq.heappop(heap)
        return heap[0][0] if heap else None

    def _shed_stale_entries(self) -> None:
        if len(self._active) + len(self._woken) + len(self._retried) > 2 * len(self._pods) + 1024:
            for heap in (self._active, self._woken, self._retried):
                heap[:] = sorted(filter(self._is_live, heap))
