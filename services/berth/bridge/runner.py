"""Does chores, tries them again, and undoes the decisions behind those that fail for good."""

import asyncio
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field

from prometheus_client import Counter
from structlog.typing import FilteringBoundLogger

from berth.bridge.chore import Chore
from berth.bridge.errors import ObstacleError, pause_after
from berth.bridge.stream import Send
from berth.bridge.tasks import Crew
from berth.model.cluster import Reference
from berth.model.events import Undo

CHORES_AT_ONCE = 32
TRIES = 8
LOOK_AGAIN_SECONDS = 0.5
# A chore with nothing to undo is never given up.
PERSIST_SECONDS = 60

CHORES = Counter("berth_bridge_chores", "Writes to the cluster, by how they ended", ("chore", "result"))


@dataclass
class _Attempt:
    chore: Chore
    failures: int = 0
    superseded: asyncio.Event = field(default_factory=asyncio.Event)


class Runner:
    """A pod or node has one chore at a time, so its writes keep their order.

    `due_for` is asked before every try, so a chore that has become moot in the meantime is not done.
    """

    def __init__(
        self, due_for: Callable[[Reference], Chore | None], send: Send, crew: Crew, log: FilteringBoundLogger
    ) -> None:
        # The identity of each one's last chore, for as long as the fold still calls for one.
        self.finished: dict[Reference, Hashable] = {}
        self._due_for, self._send, self._crew, self._log = due_for, send, crew, log
        self._slots = asyncio.Semaphore(CHORES_AT_ONCE)
        self._attempts: dict[Reference, _Attempt] = {}

    def consider(self, subject: Reference, due: Chore | None) -> None:
        if due is None:
            self.finished.pop(subject, None)
        if attempt := self._attempts.get(subject):
            if due is None or due.identity != attempt.chore.identity:
                attempt.superseded.set()
        elif due and due.identity != self.finished.get(subject):
            self._attempts[subject] = attempt = _Attempt(due)
            self._crew.start(self._attend(subject, attempt))

    async def _attend(self, subject: Reference, attempt: _Attempt) -> None:
        while not attempt.superseded.is_set() and (pause := await self._try(subject, attempt)):
            with suppress(TimeoutError):
                await asyncio.wait_for(attempt.superseded.wait(), pause)
        del self._attempts[subject]
        self.consider(subject, self._due_for(subject))

    async def _try(self, subject: Reference, attempt: _Attempt) -> float | None:
        """The seconds until the next try, or None if there is to be none."""
        chore, name = attempt.chore, type(attempt.chore).__name__
        about = {"chore": name, subject[0].lower(): subject[1]}
        try:
            async with self._slots:
                if (due := self._due_for(subject)) is None or due.identity != chore.identity:
                    return None
                if not await chore.do():
                    return LOOK_AGAIN_SECONDS
            CHORES.labels(name, "done").inc()
            self._log.info("carried out", **about)
        except ObstacleError as error:
            attempt.failures += 1
            if error.passing and attempt.failures < TRIES:
                CHORES.labels(name, "retried").inc()
                return pause_after(error, attempt.failures)
            CHORES.labels(name, "failed").inc()
            self._log.warning("not carried out", **about, reason=str(error))
            if not (seqs := chore.decisions()):
                return PERSIST_SECONDS
            await self._send([Undo(seq, str(error)) for seq in seqs])
        self.finished[subject] = chore.identity
        return None
