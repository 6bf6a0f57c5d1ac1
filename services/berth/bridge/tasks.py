"""Tasks that end together."""

import asyncio
from collections.abc import Coroutine


class Crew:
    """Unlike a `TaskGroup`, it raises a failure as itself, and can be dismissed with tasks still running."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[None]] = set()
        self._over = asyncio.Event()
        self._failure: BaseException | None = None

    def start(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._ended)

    def dismiss(self) -> None:
        self._over.set()

    async def work(self) -> None:
        """Until it is dismissed, or a task fails."""
        try:
            await self._over.wait()
        finally:
            # aiokafka swallows a cancellation here and there.
            while running := [task for task in self._tasks if task.cancel()]:
                await asyncio.wait(running, timeout=1)
        if self._failure:
            raise self._failure

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (failure := task.exception()):
            self._failure = self._failure or failure
            self._over.set()
