"""The Faust app on a real broker. Most tests write the journal themselves, as admission would."""

import asyncio
import json
from datetime import timedelta
from pathlib import Path

import pytest
from aiokafka import TopicPartition
from click.testing import CliRunner
from msgspec.structs import replace

from berth.cli.main import main
from berth.history.figures import Window
from berth.history.projection import Retention
from berth.history.recovery import Recovery
from berth.kafka.clients import Brokers
from berth.kafka.snapshots import store
from berth.kafka.topics import Topics, create_missing
from berth.kafka.trim import delete_before
from berth.model.codec import decoder, encode
from berth.model.errors import BrokenJournalError
from berth.model.records import Bound, Deleted
from tests.history.logs import answers_from, answers_of, ask, eventful, folded, projected
from tests.support.broker import wait_for
from tests.support.live import Live
from tests.support.objects import deleted, node, pod
from tests.support.secured import PASSWORD


class Journal:
    def __init__(self, live):
        self.last_offset = None
        self._live = live
        self._brokers, self._topics = Brokers(live.brokers), Topics(live.cluster)
        asyncio.run(create_missing(self._brokers, [self._topics]))

    def write(self, *batches, aborted=False):
        """Each batch is a transaction."""

        async def write():
            async with self._brokers.producer(transactional_id=self._live.cluster) as producer:
                for batch in batches:
                    await producer.begin_transaction()
                    values = [each if isinstance(each, bytes) else encode(each) for each in batch]
                    sent = [await producer.send(self._topics.journal, value) for value in values]
                    self.last_offset = (await asyncio.gather(*sent))[-1].offset
                    await (producer.abort_transaction() if aborted else producer.commit_transaction())

        asyncio.run(write())

    def snapshot(self, written):
        asyncio.run(store(self._brokers, self._topics, folded(written), self.last_offset))
        return self.last_offset

    def trim(self, written):
        self.snapshot(written)
        asyncio.run(delete_before(self._brokers, self._topics.journal, self.last_offset))

    def committed(self):
        async def committed():
            async with self._brokers.consumer(group_id=self._topics.named("history")) as consumer:
                return await consumer.committed(TopicPartition(self._topics.journal, 0))

        return asyncio.run(committed())

    def wait_until_committed(self):
        wait_for(lambda: self.committed() == self.last_offset + 1, "history to commit")


def split(records, kind):
    first = next(index for index, record in enumerate(records) if isinstance(record, kind))
    return records[: first + 1], records[first + 1 :]


def wait_to_reach(history, seq):
    def has_reached():
        assert history.running, history.output
        return (log := ask(history, "log")) and log["last"]["seq"] == seq

    wait_for(has_reached, f"history to reach record {seq}")


def assert_tells(history, records):
    wait_to_reach(history, len(records))
    expected = answers_of(projected(records, Retention()))
    assert answers_from(history, expected) == expected


def listening_ports(process):
    own = {
        link.readlink().name for link in Path(f"/proc/{process._process.pid}/fd").iterdir() if link.exists()
    }
    rows = [
        line.split()
        for table in Path("/proc/net").glob("tcp*")
        for line in table.read_text().splitlines()[1:]
    ]
    return [row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in own]


def test_the_stream_skips_aborted_records_and_commits_past_every_marker(live):
    journal, records = Journal(live), eventful().journal
    before, after = split(records, Bound)
    journal.write(before)
    history = live.run("history", http=True)
    history.wait_to_log("following")

    journal.write([Deleted("Node", "a", seq=after[0].seq, time=after[0].time)], aborted=True)
    journal.write(*([record] for record in after))
    assert_tells(history, records)

    assert history.get("healthz")[0] == 200
    wait_for(lambda: history.get("readyz")[0] == 200, "readiness")
    metrics = history.get("metrics")[1]
    assert f'berth_journal_seq{{cluster="{live.cluster}",service="history"}} {len(records)}.0' in metrics
    assert f'berth_lag{{cluster="{live.cluster}",service="history"}} 0.0' in metrics
    assert history.get("table")[0] == 404
    if Path("/proc/net/tcp").exists():
        assert listening_ports(history) == [f"0100007F:{history.port:04X}"]

    assert history.stop() == 0
    assert journal.committed() == journal.last_offset + 1
    assert all(json.loads(line) for line in history.output.splitlines())


def test_a_replica_takes_over_the_tables_and_counts_nothing_twice(live):
    journal, records = Journal(live), eventful().journal
    first, rest = split(records, Deleted)
    second, third = split(rest, Bound)
    journal.write(first)
    replicas = [live.run("history", http=True) for _ in range(2)]

    def roles():
        ready = [each for each in replicas if each.get("readyz")[0] == 200]
        idle = [each for each in replicas if each.logged("standing by") and ask(each, "log") is None]
        return len(ready) == len(idle) == 1 and ready != idle and (*ready, *idle)

    leader, standby = wait_for(roles, "one replica to lead")
    assert standby.get("readyz")[0] == 503
    journal.wait_until_committed()

    # From here on only the tables know of `early`. What follows the snapshot is read by both replicas.
    journal.trim(first)
    journal.write(second)
    journal.wait_until_committed()
    leader.kill()
    journal.write(third)
    assert_tells(standby, records)

    assert standby.stop() == 0
    restarted = live.run("history", http=True)
    assert_tells(restarted, records)
    assert ask(restarted, "log")["first"]["seq"] == len(first)
    assert restarted.get(f"api/cluster?seq={len(first) - 1}")[0] == 404


def test_rows_expire_from_the_topics_by_the_journals_clock(live):
    story = eventful()
    journal, day_one = Journal(live), list(story.journal)
    journal.write(day_one)
    history = live.run("history", http=True)
    journal.wait_until_committed()
    assert dict(live.messages("stories"))["Pod/default/early"]

    story.at(2 * 86400, deleted(pod("small")))
    journal.write(story.journal[len(day_one) :])
    journal.wait_until_committed()
    assert history.stop() == 0

    told = {key for key, value in dict(live.messages("stories")).items() if value}
    assert told == {"Node/a", "Node/b", "Pod/default/huge", "Pod/default/small"}
    windows = [decoder(Window)(value) for value in dict(live.messages("figures")).values() if value]
    assert [window.pending for window in windows] == [1]


def test_a_record_that_cannot_be_folded_is_never_passed_over(live):
    journal, records = Journal(live), eventful().journal
    journal.write(records[:-2])
    history = live.run("history", http=True)
    history.wait_to_log("following")
    journal.write([replace(records[-2], seq=records[-2].seq + 5), *records[-2:]])
    bad = journal.last_offset - 2

    assert history.wait() == 2
    assert f"error: {live.topic('journal')} at offset {bad}: the journal goes from" in history.output
    assert journal.committed() <= bad
    assert f"at offset {bad}" in live.berth("run", "history", "--port", history.port, exits=2).stderr


def test_reading_starts_at_the_newest_snapshot_that_loses_nothing(live):
    journal, records = Journal(live), eventful().journal
    offsets = {}
    for cut in (10, 20):
        journal.write(records[cut - 10 : cut])
        offsets[cut] = journal.snapshot(records[:cut])
    journal.write(records[20:])

    def first_seq(retention, committed=None, windows=()):
        recovery = Recovery(Brokers(live.brokers), Topics(live.cluster), retention)
        recovery.projection.figures.rows.update(windows)
        asyncio.run(recovery.catch_up(committed))
        assert recovery.projection.timeline.head.seq == len(records)
        return recovery.projection.timeline.first_seq

    assert first_seq(Retention()) == 1
    assert first_seq(Retention(age=timedelta())) == 20
    assert first_seq(Retention(records=len(records) - 15)) == 10
    assert first_seq(Retention(age=timedelta()), committed=offsets[10] + 1) == 10
    with pytest.raises(BrokenJournalError, match="If the journal was made anew"):
        first_seq(Retention(), windows={str(2**33): Window(seq=len(records) + 1)})


def test_it_follows_the_real_services_over_tls_and_sasl(secured, tmp_path):
    with Live(secured.address, tmp_path, secured.logging_in()) as live:
        history = live.run("history", http=True)
        live.run("admission", "scheduler")
        history.wait_to_log("following")
        live.send(node("a"), node("b"), *(pod(f"web-{number}", cpu="100m") for number in range(20)))
        wait_for(lambda: (cluster := ask(history, "cluster")) and cluster["placed"] == 20, "the bindings")

        assert sum(ask(history, "log")["figures"]["bound"]) == 20
        assert ask(history, "pod?name=default/web-19")["explanation"]["ranking"]["basis"]
        wait_for(lambda: "Pod/default/web-19" in dict(live.messages("stories")), "the table's changelog")
        assert history.stop() == 0
        assert PASSWORD not in history.output


@pytest.mark.parametrize("arguments", ["all history --cluster a", "history --cluster a,b"])
def test_it_runs_alone(arguments):
    result = CliRunner().invoke(main, f"run {arguments} --brokers unused")
    assert result.exit_code == 2
    assert "history needs a process of its own" in result.stderr
