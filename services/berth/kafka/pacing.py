"""Keeps long stretches of computing from starving group heartbeats and other clusters."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from time import monotonic
from typing import TypeVar

T = TypeVar("T")

TURN_SECONDS = 0.005


async def paced(items: Iterable[T]) -> AsyncIterator[T]:
    turn_ends = monotonic() + TURN_SECONDS
    for item in items:
        yield item
        if monotonic() > turn_ends:
            await asyncio.sleep(0)
            turn_ends = monotonic() + TURN_SECONDS
