import json
import random

import pytest
from msgspec.structs import fields

from berth.model import records, snapshot
from berth.model.cluster import Cluster, Occupancy, Sync
from berth.model.codec import encode
from berth.model.errors import BrokenJournalError
from berth.model.snapshot import chunks as chunking
from berth.model.snapshot import stored
from berth.model.state import Epoch, HeldTaint, NodeInfo, PodInfo, Setback
from berth.roster import SERVICES
from berth.verify import verify
from tests.formats.contents import contents_of, folded
from tests.formats.every_record import every_record
from tests.simulator.configs import moody_plugin
from tests.simulator.simulation import Simulation
from tests.support.objects import deleted, make, node, pod
from tests.support.story import Story


def through_a_snapshot(cluster):
    return snapshot.load(snapshot.dump(cluster))


@pytest.mark.parametrize(
    ("held", "kept", "worked_out"),
    [
        (PodInfo, stored.PodInfo, {"key", "pod"}),
        (NodeInfo, stored.NodeInfo, {"name"}),
        (HeldTaint, stored.HeldTaint, set()),
        (Setback, stored.Setback, set()),
        (Epoch, stored.Epoch, set()),
        (Sync, stored.Sync, set()),
        (Occupancy, stored.State, {"requested"}),
        (Cluster, stored.State, {"applied_seqs", "occupancy", "nominees"}),
    ],
)
def test_every_field_of_the_fold_has_its_place_in_a_snapshot(held, kept, worked_out):
    names = vars(Cluster()) if held is Cluster else held.__struct_fields__
    assert set(names) - set(kept.__struct_fields__) == worked_out


def test_every_field_comes_back():
    cluster = every_record().cluster
    empty, full = contents_of(Cluster()), contents_of(cluster)
    assert not [field for field in full if full[field] == empty[field]], "set these in every_record.py"
    taints = [held for each in cluster.nodes.values() for held in each.held_taints]
    for values in (list(cluster.pods.values()), list(cluster.nodes.values()), taints):
        for field in fields(values[0]):
            assert any(getattr(each, field.name) != field.default for each in values), field.name
    assert contents_of(through_a_snapshot(cluster)) == full


def test_orders_come_back():
    story = Story().at(0, node("n2"), node("n1"), pod("a", schedulerName="other"), pod("b", cpu="1", on="n2"))
    story.at(1, pod("c", memory="1Gi", on="n1"), pod("d", on="n1"), pod("a", schedulerName="other", on="n1"))
    gone = [deleted(make("Service", name, metadata={"uid": name})) for name in "xyx"]
    story.at(2, deleted(pod("c")), *gone)
    assert list(story.cluster.on("n1").pods) == ["default/d", "default/a"]
    assert list(story.cluster.deleted_uids) == ["y", "x"]
    assert contents_of(through_a_snapshot(story.cluster)) == contents_of(story.cluster)


def everything_proposed(kind, cluster):
    return list(iter(kind(cluster).propose, None))


@pytest.mark.parametrize("seed", range(1000, 1020))
def test_a_snapshot_changes_no_state_and_no_decision(seed):
    log = Simulation(seed).run().log
    journal, end = log.journal, contents_of(folded(log.journal))
    starts = [each.seq - 1 for each in journal if isinstance(each, records.Started)]
    with moody_plugin(lambda: False):
        for cut in random.Random(seed).sample(range(starts[4] + 1, len(journal)), 3):
            whole = folded(journal[:cut])
            restored = through_a_snapshot(whole)
            assert snapshot.dump(restored) == snapshot.dump(whole)
            for kind in SERVICES:
                assert everything_proposed(kind, restored) == everything_proposed(kind, whole)
            assert contents_of(folded(journal[cut:], restored)) == end

        # An epoch that starts from a snapshot goes on to decide all that the recorded one did.
        cut = starts[len(starts) * 2 // 3]
        trimmed = [*snapshot.dump(folded(journal[:cut])), *log.lines[cut:]]
        assert not verify(enumerate(trimmed)).fault


def test_replicas_store_their_shape_once():
    story = Story([]).at(0, *(pod(f"web-{number}", cpu="1") for number in range(50)))
    assert len(chunking.state_in(snapshot.dump(story.cluster)).shapes) == 1


def test_each_chunk_fits_in_a_kafka_message_even_if_one_object_does_not():
    noise = random.Random(0).randbytes(1_200_000).hex()
    story = Story([]).at(0, node("n1", labels={"noise": noise}))
    chunks = snapshot.dump(story.cluster)
    assert max(map(len, chunks)) < 900_000
    headings = [(each["seq"], each["index"], each["count"]) for each in map(json.loads, chunks)]
    assert headings == [(story.cluster.seq, index, 3) for index in range(3)]
    assert snapshot.load(chunks).nodes["n1"].labels["noise"] == noise


class TestDamage:
    @pytest.fixture
    def chunks(self, monkeypatch):
        monkeypatch.setattr(chunking, "CHUNK_BYTES", 100)
        return snapshot.dump(Story().at(0, node("n1"), pod("a")).cluster)

    def test_chunks_that_are_missing_repeated_or_out_of_order(self, chunks):
        for damaged in ([], chunks[1:], chunks[:-1], chunks[::-1], chunks * 2, [*chunks[:-1], b""]):
            with pytest.raises(BrokenJournalError):
                snapshot.load(damaged)

    def test_a_chunk_of_another_snapshot(self, chunks):
        other = snapshot.dump(Story().at(0, node("n2"), pod("a")).cluster)
        other = json.loads(other[1]) | {"count": len(chunks)}
        with pytest.raises(BrokenJournalError, match="checksum"):
            snapshot.load([chunks[0], encode(other), *chunks[2:]])

    def test_any_byte_changed(self, chunks):
        sound = contents_of(snapshot.load(chunks))
        for position in range(len(chunks[1])):
            damaged = bytearray(chunks[1])
            damaged[position] ^= 1
            try:
                loaded = snapshot.load([chunks[0], bytes(damaged), *chunks[2:]])
            except BrokenJournalError:
                continue
            # Base64 has spare bits before its padding.
            assert (damaged[position + 1 : position + 2], contents_of(loaded)) == (b"=", sound)

    def test_a_newer_format(self):
        with pytest.raises(BrokenJournalError, match="format 2, which this release does not know"):
            snapshot.load([b'{"type": "Snapshot", "format": 2, "shape": "unheard of"}'])
