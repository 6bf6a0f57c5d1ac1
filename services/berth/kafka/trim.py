"""Deletes a journal's history, and makes one snapshot its permanent start."""

from datetime import datetime

from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete

from berth.kafka.clients import Brokers
from berth.kafka.follower import Follower
from berth.kafka.reader import reading
from berth.kafka.snapshots import Snapshot, Stored, shelf_of
from berth.kafka.topics import Topics, require_cluster


async def trim_journal(brokers: Brokers, topics: Topics, before: datetime, *, dry_run: bool) -> Stored | None:
    """The snapshot that the journal now starts at, or None if none is old enough."""
    await require_cluster(brokers, topics)
    snapshot = await _newest_snapshot(brokers, topics, before)
    if snapshot is None:
        return None
    stored = snapshot.stored

    # Nothing goes until a service's recovery has been rehearsed from what will stay.
    rehearsal = Follower(brokers, topics)
    rehearsal.reset(snapshot.cluster, stored.journal_offset)
    await rehearsal.catch_up()
    if not dry_run:
        # In this order, so that a crash in between leaves spare snapshots and nothing worse.
        await delete_before(brokers, topics.journal, stored.journal_offset)
        await delete_before(brokers, topics.snapshots, stored.start)
    return stored


async def delete_before(brokers: Brokers, topic: str, offset: int) -> None:
    doomed = {TopicPartition(topic, 0): RecordsToDelete(offset)}
    await brokers.administer(lambda admin: admin.delete_records(doomed))


async def _newest_snapshot(brokers: Brokers, topics: Topics, before: datetime) -> Snapshot | None:
    async with reading(brokers, topics.journal) as journal, shelf_of(brokers, topics) as shelf:
        async for stored in shelf.newest_first(await journal.beginning()):
            if stored.written_at <= before and (snapshot := await shelf.open(stored)):
                return snapshot
    return None
