"""The binding cycle: Permit, PreBind and PostBind. The one impure part of the scheduler.

It starts from a `Reserved` that is read back from the journal, and ends in a proposal that is not assumed.
So whatever these plugins do reaches the scheduler only through the journal.
"""

import inspect
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

from berth.model.records import Bound, Failed, Reserved, Stage, Unschedulable
from berth.model.service import Errand
from berth.model.state import PodInfo
from berth.plugins.interface import Handle, Wait, WaitingPod
from berth.plugins.profile import Profile
from berth.scheduler.reservations import failed, rejected

MAX_WAIT_SECONDS = 15 * 60

Outcome = Bound | Unschedulable | Failed


class Binder:
    def __init__(self, profiles: dict[str, Profile], handle: Handle) -> None:
        self._profiles, self._cluster, self._waiting = profiles, handle.cluster, handle.waiting
        self._reservations: dict[str, Reserved] = {}
        self._errands: list[Callable[[], Errand]] = []
        self._outcomes: deque[tuple[PodInfo, Outcome]] = deque()

    def begin(self, pod: PodInfo, reservation: Reserved) -> None:
        self._reservations[pod.key] = reservation
        self._errands.append(partial(self._permit, pod))

    def follow(self, key: str, pod: PodInfo | None) -> None:
        if key in self._reservations and (pod is None or pod.standing != "reserved"):
            del self._reservations[key]
            self._waiting.pop(key, None)
        elif pod is not None and pod.terminating and (waiting := self._waiting.get(key)):
            waiting.rejection = "DefaultPreemption", "the pod is terminating"

    def bound(self, pod: PodInfo) -> None:
        if self._profiles[pod.shape.scheduler_name].post_bind:
            self._errands.append(partial(self._post_bind, pod))

    def take_errands(self) -> list[Errand]:
        for key, waiting in list(self._waiting.items()):
            late = [
                plugin for plugin, deadline in waiting.deadlines.items() if deadline <= self._cluster.time
            ]
            if waiting.rejection or late or not waiting.deadlines:
                del self._waiting[key]
                timed_out = (
                    (late[0], f"rejected due to timeout after waiting at plugin {late[0]}") if late else None
                )
                self._errands.append(partial(self._resume, waiting.pod, waiting.rejection or timed_out))
        errands, self._errands = self._errands, []
        return [errand() for errand in errands]

    def next_outcome(self) -> Outcome | None:
        while self._outcomes:
            pod, outcome = self._outcomes.popleft()
            if self._is_current(pod):
                return outcome
        return None

    def timeouts(self) -> list[tuple[PodInfo, datetime]]:
        return [(each.pod, due) for each in self._waiting.values() for due in each.deadlines.values()]

    def _is_current(self, pod: PodInfo) -> bool:
        reservation = self._reservations.get(pod.key)
        return reservation is not None and reservation.seq == pod.bound_seq

    async def _permit(self, pod: PodInfo) -> None:
        if not self._is_current(pod):
            return None
        deadlines = {}
        for plugin in self._profiles[pod.shape.scheduler_name].permit:
            try:
                answer = plugin.permit(pod, pod.node)
                if isinstance(answer, Wait):
                    wait = timedelta(seconds=min(answer.seconds, MAX_WAIT_SECONDS))
                    deadlines[plugin.name] = self._cluster.time + wait
                elif answer is not None:
                    return self._reject(pod, plugin.name, answer.reason, "Permit")
            except Exception as error:
                return self._outcomes.append((pod, failed(pod, plugin, "Permit", error)))
        if deadlines:
            self._waiting[pod.key] = WaitingPod(pod, deadlines)
        else:
            await self._pre_bind(pod)
        return None

    async def _resume(self, pod: PodInfo, rejection: tuple[str, str] | None) -> None:
        if rejection:
            self._reject(pod, *rejection, "Permit")
        else:
            await self._pre_bind(pod)

    async def _pre_bind(self, pod: PodInfo) -> None:
        for plugin in self._profiles[pod.shape.scheduler_name].pre_bind:
            try:
                answer = plugin.pre_bind(pod, pod.node)
                if rejection := await answer if inspect.isawaitable(answer) else answer:
                    return self._reject(pod, plugin.name, rejection.reason, "PreBind")
            except Exception as error:
                return self._outcomes.append((pod, failed(pod, plugin, "PreBind", error)))
        if held := self._reservations.get(pod.key):
            self._outcomes.append(
                (pod, Bound(pod.key, pod.uid, pod.node, held.volumes, held.unchecked, reserved=True))
            )
        return None

    async def _post_bind(self, pod: PodInfo) -> None:
        for plugin in self._profiles[pod.shape.scheduler_name].post_bind:
            # The pod is bound, and nothing that PostBind does can change that.
            with suppress(Exception):
                if inspect.isawaitable(answer := plugin.post_bind(pod, pod.node)):
                    await answer

    def _reject(self, pod: PodInfo, plugin: str, reason: str, stage: Stage) -> None:
        self._outcomes.append((pod, rejected(pod, plugin, reason, stage, len(self._cluster.nodes))))
