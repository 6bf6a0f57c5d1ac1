"""How long a service is away, on 5,000 nodes and 100,000 pods as an API server would list them."""

import json
import time
from itertools import islice

from benchmarks import dump
from berth.kafka.follower import RECORD_WEIGHT
from berth.kafka.ownership import SESSION_TIMEOUT_MS
from berth.model.codec import encode
from berth.model.decoding import decode_events
from tests.support.broker import wait_for
from tests.support.live import SERVICES, Live

NODES, PODS = 5000, 100_000
# The most journal that follows a snapshot by default.
TAIL_BYTES = 32_000_000
NO_MORE_SNAPSHOTS = ("--snapshot-every", 10_000)
PATIENCE_SECONDS = 900


def measure(brokers, folder):
    with Live(brokers, folder) as live:
        yield "snapshot", {"admission": _write_journal(live)}
        yield "recovery", {name: _recover(live, name) for name in SERVICES}
        yield "takeover by a standby", {name: _take_over(live, name) for name in SERVICES}
        yield "takeover by a busy replica", {name: _take_over_cold(live, name) for name in SERVICES}


def _write_journal(live):
    """The cluster, a snapshot, and then as many changes as can follow one. Gives the snapshot's seconds."""
    admission = live.run("admission")
    admission.wait_to_log("leading")
    _admit(live, admission, dump.objects(NODES, PODS))
    admission.stop()
    seconds = admission.logged("snapshot taken")[-1]["seconds"]

    admission = live.run("admission", *NO_MORE_SNAPSHOTS)
    admission.wait_to_log("leading")
    _admit(live, admission, _changes())
    admission.kill()
    time.sleep(SESSION_TIMEOUT_MS / 1000)
    return seconds


def _changes():
    weight = 0
    for each in islice(dump.objects(NODES, PODS), NODES, None):
        each["metadata"]["resourceVersion"] = "2000"
        [event] = decode_events(json.dumps(each).encode())
        weight += len(encode(event.object)) + RECORD_WEIGHT
        if weight > TAIL_BYTES:
            return
        yield each


def _admit(live, admission, objects):
    """Inputs are read in order, so a bad one at the end tells when all are in."""
    live.send(*objects, b"the end")
    wait_for(lambda: admission.logged("rejected"), "the objects to be admitted", PATIENCE_SECONDS)
    time.sleep(2)


def _recover(live, name):
    """From starting the process to its leading. It stays, to be killed later."""
    started = time.perf_counter()
    _start(live, name).wait_to_log("leading")
    return time.perf_counter() - started


def _take_over(live, name):
    leader = _replica(live, name)
    standby = _start(live, name)
    standby.wait_to_log("standing by")
    return _seconds_to_replace(leader, lambda: standby.logged("leading"))


def _take_over_cold(live, name):
    """A replica that leads another cluster keeps no fold of this one."""
    leader = _replica(live, name)
    other = f"{live.cluster}-other"
    busy = _start(live, name, "--cluster", f"{live.cluster},{other}")
    assert busy.wait_to_log("leading")[0]["cluster"] == other
    return _seconds_to_replace(leader, lambda: len(busy.logged("leading")) == 2)


def _seconds_to_replace(leader, is_replaced):
    leader.kill()
    killed = time.perf_counter()
    wait_for(is_replaced, "a takeover")
    return time.perf_counter() - killed


def _start(live, name, *options):
    return live.run(name, *NO_MORE_SNAPSHOTS, *options)


def _replica(live, name):
    [leader] = [each for each in live.processes if each.running and name in each.command]
    return leader
