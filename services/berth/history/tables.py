"""Keeps the projection's rows in Faust tables, whose changelogs are compacted topics."""

import asyncio
from collections.abc import Awaitable, Iterable
from functools import partial
from typing import Any

import faust
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import TopicAlreadyExistsError, for_code

from berth.history.figures import Figures
from berth.history.stories import Stories
from berth.kafka.clients import Brokers
from berth.model.codec import decoder, encode

ROWS_IN_FLIGHT = 1000
# Kafka compacts only full segments, of 1 GB by default, and every start reads the whole topic.
COMPACTED = {"cleanup.policy": "compact", "segment.bytes": str(4 * 2**20)}


class _RowCodec(faust.Codec):
    def __init__(self, row: type) -> None:
        super().__init__()
        self._decode = decoder(row)

    def _loads(self, s: bytes) -> Any:
        return self._decode(s)

    def _dumps(self, s: Any) -> bytes:
        return encode(s)


class StoredTable:
    """A write costs as much as reading a record, so a row is written once for many changes."""

    def __init__(self, app: faust.App, topic: str, held: Stories | Figures, row: type) -> None:
        self.topic = topic
        self._held = held
        self._codec = _RowCodec(row)
        changelog = app.topic(
            topic,
            key_type=str,
            key_serializer="raw",
            value_serializer=self._codec,
            acks=False,
            allow_empty=True,
        )
        self._table = app.Table(topic, changelog_topic=changelog, key_type=str)

    def load(self) -> None:
        """Takes the rows that Faust has recovered. Those that the projection has are up to date already."""
        rows: dict[str, Any] = self._held.rows
        rows.update({key: row for key, row in self._table.data.items() if key not in rows})

    async def save(self) -> None:
        """Returns once the broker has every row that had changed. Assigning to a table would not tell."""
        keys = sorted(self._held.changed)
        self._held.changed.clear()
        try:
            for start in range(0, len(keys), ROWS_IN_FLIGHT):
                await asyncio.gather(*map(self._write, keys[start : start + ROWS_IN_FLIGHT]))
        except BaseException:
            self._held.changed.update(keys)
            raise

    def _write(self, key: str) -> Awaitable[object]:
        if row := self._held.rows.get(key):
            self._table.data[key] = row
        else:
            self._table.data.pop(key, None)
        return self._table.send_changelog(0, key, row, "raw", self._codec if row else "raw")


async def create_changelogs(brokers: Brokers, tables: Iterable[StoredTable]) -> None:
    await brokers.administer(partial(_create_missing, [table.topic for table in tables]))


async def _create_missing(topics: list[str], admin: AIOKafkaAdminClient) -> None:
    existing = set(await admin.list_topics())
    replicas = min(3, len((await admin.describe_cluster())["brokers"]))
    if missing := [NewTopic(each, 1, replicas, None, COMPACTED) for each in topics if each not in existing]:
        for topic, code, message in (await admin.create_topics(missing)).topic_errors:
            if code not in (0, TopicAlreadyExistsError.errno):
                raise for_code(code)(f"cannot create {topic}: {message}")
