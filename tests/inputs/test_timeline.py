import json
import tracemalloc
from datetime import UTC, datetime, timedelta

import pytest

from berth.inputs import read_instants, timeline
from berth.model.errors import BadInputError
from tests.support.objects import make, pod
from tests.support.story import START


def at(second, name):
    return {"type": "ADDED", "time": (START + timedelta(seconds=second)).isoformat(), "object": pod(name)}


@pytest.fixture
def files(tmp_path):
    def written(*contents):
        paths = [tmp_path / f"{number}.jsonl" for number in range(len(contents))]
        for path, documents in zip(paths, contents, strict=True):
            path.write_text("".join(json.dumps(each) + "\n" for each in documents))
        return list(map(str, paths))

    return written


def story(paths):
    return [
        ((time - START).total_seconds(), "".join(event.object.metadata.name for event in events))
        for time, events in read_instants(paths)
    ]


def test_files_merge_by_time_and_then_in_the_order_named(files):
    assert story(files([at(0, "a"), at(9, "c")], [at(5, "b"), at(9, "d")])) == [(0, "a"), (5, "b"), (9, "cd")]


def test_one_moment_in_two_time_zones_is_one_instant(files):
    paths = files([at(0, "a") | {"time": "2026-01-01T02:00:00+02:00"}, at(0, "b")])
    assert story(paths) == [(0, "ab")]
    assert next(read_instants(paths))[0].tzinfo is UTC


def test_an_event_without_a_time_takes_the_one_before_it(files):
    assert story(files([at(1, "a"), at(5, "b"), pod("c")])) == [(1, "a"), (5, "bc")]


def test_an_untimed_file_opens_the_first_instant_wherever_it_is_named(files):
    timed, untimed = files([at(3, "b"), at(5, "c")], [pod("a")])
    assert story([timed, untimed]) == story([untimed, timed]) == [(3, "ab"), (5, "c")]


def test_input_with_no_times_starts_at_its_newest_timestamp_but_not_at_a_deadline(files):
    old = pod(
        "a",
        metadata={"creationTimestamp": "2026-01-01T00:00:01Z", "deletionTimestamp": "2026-01-01T09:00:00Z"},
    )
    new = pod("b", status={"conditions": [{"type": "Ready", "lastTransitionTime": "2026-01-01T00:00:07Z"}]})
    assert story(files([new], [old])) == [(7, "ba")]
    assert next(read_instants(files([pod("a")])))[0] == datetime(1970, 1, 1, tzinfo=UTC)


def test_an_event_out_of_order_is_put_in_its_place(files):
    assert story(files([at(5, "a"), at(9, "d"), at(5, "b"), pod("c"), at(1, "z")])) == [
        (1, "z"),
        (5, "abc"),
        (9, "d"),
    ]


def test_an_event_too_far_out_of_order_is_refused(files, monkeypatch):
    monkeypatch.setattr(timeline, "REORDER_WINDOW", 2)
    assert story(files([at(5, "b"), at(6, "c"), at(1, "a")])) == [(1, "a"), (5, "b"), (6, "c")]
    with pytest.raises(BadInputError, match=r"0.jsonl: line 4: `time`: .* sort the file by time"):
        story(files([at(5, "b"), at(6, "c"), at(7, "d"), at(1, "a")]))


def test_memory_does_not_follow_the_length_of_a_log(files, monkeypatch):
    monkeypatch.setattr(timeline, "REORDER_WINDOW", 100)
    monkeypatch.setattr("berth.inputs.files._BLOCK_CHARACTERS", 2**14)

    def peak_reading(count):
        paths = files([at(second, "a") for second in range(count)])
        tracemalloc.start()
        try:
            assert sum(1 for _ in read_instants(paths)) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak_reading(3000) < 1.2 * peak_reading(1000)


def test_each_warning_is_given_once(files):
    job = make("CronJob", "c", "batch/v1", spec={"template": pod("a")})
    paths, warnings = files([job, job], []), []
    list(read_instants(paths, warn=warnings.append))
    assert warnings == [
        f"{paths[1]} is empty",
        "skipped kind CronJob, which holds a pod template: berth makes no pods from it",
    ]
