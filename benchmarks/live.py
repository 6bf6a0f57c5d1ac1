"""What the four services cost as separate processes over a real broker."""

import asyncio
import json
import random
import time
from contextlib import asynccontextmanager, contextmanager

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition

from benchmarks import workloads
from tests.support.broker import wait_for
from tests.support.live import CORE, Live

PATIENCE_SECONDS = 300


@contextmanager
def running(brokers, folder, objects):
    """The services, once they have all folded these objects."""
    with Live(brokers, folder) as live:
        for name in CORE:
            live.run(name).wait_to_log("leading")
        live.send(*objects, workloads.event(0, workloads.pod("last")))
        wait_for(lambda: live.read("bindings"), "the objects to be folded", PATIENCE_SECONDS)
        time.sleep(2)
        yield live


@asynccontextmanager
async def bindings(live, count):
    """A task that gives, by pod, when each of the next bindings was read."""

    async def read():
        read_at = {}
        while len(read_at) < count:
            for messages in (await consumer.getmany(timeout_ms=100, max_records=5000)).values():
                read_at |= dict.fromkeys((message.key.decode() for message in messages), time.perf_counter())
        return read_at

    consumer = AIOKafkaConsumer(bootstrap_servers=live.brokers, isolation_level="read_committed")
    async with consumer, asyncio.timeout(PATIENCE_SECONDS):
        partition = TopicPartition(live.topic("bindings"), 0)
        consumer.assign([partition])
        await consumer.seek_to_end(partition)
        yield asyncio.create_task(read())


def burst(brokers, folder, events):
    """From the first pod produced, by kcat, to the last binding read."""
    lines = events.read_bytes().splitlines()
    pods = [line for line in lines if json.loads(line)["object"]["kind"] == "Pod"]

    async def timed(live):
        async with bindings(live, len(pods)) as reading:
            started = time.perf_counter()
            await asyncio.to_thread(live.send, *pods)
            return max((await reading).values()) - started

    with running(brokers, folder, lines[: -len(pods)]) as live:
        return {"pods_per_second": len(pods) / asyncio.run(timed(live))}


def steady(brokers, folder, name, rate=200, seconds=30):
    dice = random.Random(0)
    nodes = list(workloads.nodes(5000, dice, pools=name == "unique"))
    pods = {
        f"default/{each['object']['metadata']['name']}": json.dumps(each).encode()
        for each in workloads.pods(name, rate * seconds, dice)
    }

    async def latencies(live):
        async with (
            bindings(live, len(pods)) as reading,
            AIOKafkaProducer(bootstrap_servers=brokers) as producer,
        ):
            await producer.partitions_for(live.topic("events"))
            started = time.perf_counter()
            # Counted from when each pod was due, so that a slow producer hides nothing.
            due = {key: started + number / rate for number, key in enumerate(pods)}
            for key, value in pods.items():
                await asyncio.sleep(due[key] - time.perf_counter())
                await producer.send(live.topic("events"), value)
            return sorted(read_at - due[key] for key, read_at in (await reading).items())

    with running(brokers, folder, nodes) as live:
        taken = asyncio.run(latencies(live))
    return {"median_ms": 1000 * taken[len(taken) // 2], "p99_ms": 1000 * taken[len(taken) * 99 // 100]}
