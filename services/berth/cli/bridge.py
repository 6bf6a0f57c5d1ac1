"""`berth bridge`: berth as a scheduler of a real cluster."""

import collections
import re
import sys
from typing import get_args

import click
import structlog
from prometheus_client import Counter

from berth.bridge import SCHEDULER_NAME, WATCHED_SCHEDULERS
from berth.bridge.api import connected
from berth.bridge.options import chosen_kubeconfig, kubeconfig_options
from berth.bridge.shadow import Comparison
from berth.bridge.worker import Bridge
from berth.cli.options import broker_options
from berth.kafka.clients import Brokers
from berth.kafka.logs import log_to_stderr
from berth.kafka.process import run_workers
from berth.kafka.topics import Topics
from berth.model.codec import encode
from berth.model.config import Duty, Terms

COMPARISONS = Counter("berth_shadow_comparisons", "Choices of the cluster's scheduler", ("verdict",))


@click.command()
@kubeconfig_options
@broker_options()
@click.option(
    "--scheduler-name",
    "names",
    metavar="NAME",
    multiple=True,
    help=f"Schedule the pods that ask for this scheduler. May be repeated.  [default: {SCHEDULER_NAME}]",
)
@click.option(
    "--carry-out",
    "duties",
    type=click.Choice([duty for duty in get_args(Duty) if duty != "scheduling"]),
    multiple=True,
    help="Also carry out these decisions, which are otherwise advice. May be repeated.",
)
@click.option("--shadow", is_flag=True, help="Write nothing, and compare with the cluster's scheduler.")
@click.option(
    "--port", metavar="N", type=click.IntRange(1, 65535), help="Serve /healthz, /readyz and /metrics."
)
@click.option(
    "--host", metavar="ADDRESS", default="127.0.0.1", show_default=True, help="Where to serve them."
)
def bridge(
    brokers: str,
    cluster: str,
    names: tuple[str, ...],
    duties: tuple[Duty, ...],
    shadow: bool,
    port: int | None,
    host: str,
) -> None:
    """Feed a Kubernetes cluster to berth, and carry out berth's decisions on it.

    Without --kubeconfig it looks where kubectl does, and then for its pod's service account.
    """
    log_to_stderr()
    terms = _terms(names, duties, shadow=shadow)
    kafka, topics, kubeconfig = Brokers(brokers), Topics(cluster), chosen_kubeconfig()
    verdicts: collections.Counter[str] = collections.Counter()

    def report(comparison: Comparison) -> None:
        verdicts[comparison.verdict] += 1
        COMPARISONS.labels(comparison.verdict).inc()
        sys.stdout.buffer.write(encode(comparison) + b"\n")
        sys.stdout.flush()

    async def serve() -> None:
        async with connected(kubeconfig) as api:
            required = names if shadow else terms.scheduler_names
            worker = Bridge(kafka, topics, api, terms, required, report if shadow else None)
            await run_workers(kafka, [worker], host, port)

    with kafka.runner() as runner:
        runner.run(serve())
    if shadow:
        structlog.get_logger().info("compared", verdicts=dict(verdicts))


def _terms(names: tuple[str, ...], duties: tuple[Duty, ...], *, shadow: bool) -> Terms:
    for name in names:
        if not re.fullmatch(r"[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?", name):
            raise click.BadParameter(f"no pod can ask for {name!r}", param_hint="--scheduler-name")
    named = tuple(sorted(set(names)))
    if not shadow:
        return Terms(named or (SCHEDULER_NAME,), ("scheduling", *sorted(set(duties))))
    if duties:
        raise click.UsageError("--shadow carries nothing out, so it takes no --carry-out.")
    return Terms(named or WATCHED_SCHEDULERS)
