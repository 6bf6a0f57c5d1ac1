"""The whole journal, for commands that read it once."""

from collections.abc import AsyncGenerator, Iterator

from berth.kafka.clients import Brokers
from berth.kafka.follower import lost_beginning
from berth.kafka.logs import log_to_stderr
from berth.kafka.reader import reading
from berth.kafka.snapshots import Snapshot, shelf_of
from berth.kafka.topics import Topics, require_cluster


def read_journal(brokers: str, cluster: str) -> Iterator[bytes]:
    """One JSON value at a time: if it was trimmed, its permanent snapshot's chunks; then its records."""
    log_to_stderr()
    source = Brokers(brokers)
    pages = _pages(source, Topics(cluster))

    async def next_page() -> list[bytes] | None:
        return await anext(pages, None)

    async def close() -> None:
        await pages.aclose()

    with source.runner() as runner:
        try:
            while (page := runner.run(next_page())) is not None:
                yield from page
        finally:
            runner.run(close())


async def _pages(brokers: Brokers, topics: Topics) -> AsyncGenerator[list[bytes]]:
    await require_cluster(brokers, topics)
    async with reading(brokers, topics.journal) as reader:
        if start := await reader.beginning():
            snapshot = await _oldest_snapshot(brokers, topics, start)
            start = snapshot.stored.journal_offset + 1
            yield snapshot.chunks
        async for messages in reader.between(start, await reader.end()):
            yield [message.value or b"" for message in messages]


async def _oldest_snapshot(brokers: Brokers, topics: Topics, beginning: int) -> Snapshot:
    async with shelf_of(brokers, topics) as shelf:
        for stored in reversed([each async for each in shelf.newest_first(beginning)]):
            if snapshot := await shelf.open(stored):
                return snapshot
    raise lost_beginning(topics, beginning)
