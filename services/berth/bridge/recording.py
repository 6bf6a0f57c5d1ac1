"""A cluster without a broker: as it is now, or as it changes."""

import asyncio
from collections.abc import Callable
from datetime import UTC, datetime
from typing import BinaryIO

from msgspec.structs import replace

from berth.bridge.api import connected
from berth.bridge.errors import ApiError
from berth.bridge.kubeconfig import Kubeconfig
from berth.bridge.reading import Add, Reader
from berth.bridge.stream import Stream
from berth.bridge.tasks import Crew
from berth.inputs.recordings import RECORDER
from berth.model.codec import encode
from berth.model.config import AdmissionSettings
from berth.model.errors import BadInputError, UnreachableError
from berth.model.events import Apply, Event, Instant, as_watch_event
from berth.model.kinds import KINDS
from berth.model.records import BEGINNING
from berth.signals import on_signal

Warn = Callable[[str], None]


async def record(kubeconfig: Kubeconfig, settings: AdmissionSettings, out: BinaryIO, warn: Warn) -> None:
    """Until SIGINT or SIGTERM. A batch is written in one go, so the file never ends inside a listing."""
    time = BEGINNING

    async def write(events: list[Event]) -> None:
        nonlocal time
        time = max(time, datetime.now(UTC))
        out.writelines(encode(as_watch_event(replace(event, time=time))) + b"\n" for event in events)
        out.flush()

    async with connected(kubeconfig) as api:
        crew = Crew()
        on_signal(crew.dismiss)
        crew.start(Stream(Reader(api, RECORDER, lambda: settings, warn), write, thorough=False).run())
        await crew.work()


def present_of(kubeconfig: Kubeconfig, settings: AdmissionSettings, warn: Warn) -> Instant:
    """Without Leases: no renewal can follow, so every node would seem to fall silent."""

    async def nowhere(_: list[Event]) -> None:
        pass

    async def listing() -> list[Event]:
        async with connected(kubeconfig) as api:
            stream = Stream(Reader(api, RECORDER, lambda: settings, warn), nowhere, thorough=False)
            return await stream.listing(kind for kind in KINDS if kind != "Lease")

    try:
        events = asyncio.run(listing())
    except ApiError as error:
        raise UnreachableError(str(error)) from None
    if not events:
        raise BadInputError(f"{kubeconfig}: these credentials may not list anything that berth reads")
    return datetime.now(UTC), [Apply(event.object) for event in events if isinstance(event, Add)]
