"""`/healthz`, `/readyz` and `/metrics`. They share the workers' event loop, so a hung process fails them."""

from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from berth.kafka.worker import Worker
from berth.model.errors import BadInputError


def serving(workers: Sequence[Worker], host: str, port: int) -> AbstractAsyncContextManager[object]:
    def waiting() -> list[str]:
        unready = [each for each in workers if each.draining or not each.ready]
        return [f"{each.service} of {each.topics.cluster}" for each in unready]

    application = web.Application()
    application.add_routes(health_routes(waiting, _Gauges(workers)))
    return listening(application, host, port)


def health_routes(waiting: Callable[[], list[str]], gauges: Collector) -> list[web.RouteDef]:
    """`waiting` names whatever is not ready."""

    async def healthz(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readyz(_: web.Request) -> web.Response:
        lines = [f"{each} is not ready\n" for each in waiting()]
        return web.Response(status=503 if lines else 200, text="".join(lines) or "ok\n")

    async def metrics(_: web.Request) -> web.Response:
        body = generate_latest(REGISTRY) + generate_latest(gauges)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

    return [web.get(f"/{page.__name__}", page) for page in (healthz, readyz, metrics)]


@asynccontextmanager
async def listening(application: web.Application, host: str, port: int) -> AsyncIterator[web.AppRunner]:
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise BadInputError(f"cannot listen on {host}:{port}: {error.strerror}") from error
        yield runner
    finally:
        await runner.cleanup()


class _Gauges(Collector):
    """Read from the folds when scraped, so they cost nothing in between."""

    def __init__(self, workers: Sequence[Worker]) -> None:
        self._workers = workers

    def collect(self) -> Iterator[GaugeMetricFamily]:
        own = ["cluster", "service"]
        leading = GaugeMetricFamily("berth_leading", "1 if this replica does the work", labels=own)
        lag = GaugeMetricFamily("berth_lag", "Offsets of input not read yet", labels=own)
        seq = GaugeMetricFamily("berth_journal_seq", "The last record folded", labels=own)
        time = GaugeMetricFamily("berth_journal_time_seconds", "The time of that record", labels=own)
        listening = GaugeMetricFamily("berth_listening", "1 if nodes' silence counts", labels=own)
        pods = GaugeMetricFamily("berth_pending_pods", "Pods that await a binding", labels=[*own, "queue"])
        for worker in self._workers:
            labels, cluster = [worker.topics.cluster, worker.service], worker.follower.cluster
            leading.add_metric(labels, worker.leading)
            lag.add_metric(labels, worker.lag)
            if cluster.seq:
                seq.add_metric(labels, cluster.seq)
                time.add_metric(labels, cluster.time.timestamp())
                listening.add_metric(labels, cluster.listening)
                standings = Counter(pod.standing for pod in cluster.pods.values())
                for queue in ("queued", "parked", "reserved"):
                    pods.add_metric([*labels, queue], standings[queue])
        yield from (leading, lag, seq, time, listening, pods)
