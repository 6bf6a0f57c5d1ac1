"""A cluster's topics: their names, and how they are made."""

import re
from collections.abc import Sequence
from functools import partial

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import TopicAlreadyExistsError, TopicAuthorizationFailedError, for_code

from berth.kafka.clients import Brokers
from berth.model import records
from berth.model.errors import BadInputError

KEPT_FOR_GOOD = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}

OUTPUTS: dict[type[records.Outcome], str] = {
    records.Bound: "bindings",
    records.Unschedulable: "requeues",
    records.Failed: "requeues",
    records.Requeued: "requeues",
    records.Tainted: "taints",
    records.Untainted: "taints",
    records.Nominated: "evictions",
    records.Evicted: "evictions",
}
_OUTPUTS_BY_TYPE = {kind.__name__: name for kind, name in OUTPUTS.items()}
NAMES = ("events", *dict.fromkeys(OUTPUTS.values()), "rejected", "journal", "proposals", "snapshots")


class Topics:
    def __init__(self, cluster: str) -> None:
        if not re.fullmatch(r"[A-Za-z0-9._-]{1,200}", cluster):
            raise BadInputError(f"{cluster!r} cannot name a cluster: use up to 200 letters, digits and .-_")
        self.cluster = cluster
        self.events, self.rejected = self.named("events"), self.named("rejected")
        self.journal, self.proposals = self.named("journal"), self.named("proposals")
        self.snapshots = self.named("snapshots")
        self.all = [self.named(name) for name in NAMES]
        self.kept_for_good = (self.journal, self.snapshots)

    def named(self, name: str) -> str:
        return f"berth.{self.cluster}.{name}"

    def output_of(self, outcome: records.Outcome) -> tuple[str, bytes]:
        """Its topic and key. An `Undone` follows the decision that it takes back."""
        kind = outcome.decision if isinstance(outcome, records.Undone) else type(outcome).__name__
        if isinstance(outcome, records.Tainted | records.Untainted | records.Undone) and outcome.taint:
            key = outcome.node
        else:
            key = getattr(outcome, "pod", "")
        return self.named(_OUTPUTS_BY_TYPE[kind]), key.encode()


async def create_missing(brokers: Brokers, clusters: Sequence[Topics]) -> None:
    await brokers.administer(partial(_create_missing, clusters))


async def require_cluster(brokers: Brokers, topics: Topics) -> None:
    """Lists all topics, since a broker may create one that it is asked about, with the wrong settings."""
    if topics.journal not in await brokers.administer(AIOKafkaAdminClient.list_topics):
        raise BadInputError(
            f"there is no cluster {topics.cluster} at {brokers}: no {topics.journal} that this user may read"
        )


async def require_retention(brokers: Brokers, topics: Topics) -> None:
    """Someone else may have made the topics, and Kafka's default is to delete records after a week."""
    for topic in topics.kept_for_good:
        settings = await brokers.administer(partial(_settings_of, topic))
        if wrong := [f"{name}={due}" for name, due in KEPT_FOR_GOOD.items() if settings.get(name) != due]:
            raise BadInputError(f"{topic} would lose records: set {' and '.join(wrong)} on it")


async def _create_missing(clusters: Sequence[Topics], admin: AIOKafkaAdminClient) -> None:
    existing = set(await admin.list_topics())
    replicas = min(3, len((await admin.describe_cluster())["brokers"]))
    durable = {"min.insync.replicas": str(max(1, replicas - 1))}
    missing = [
        NewTopic(topic, 1, replicas, None, durable | (KEPT_FOR_GOOD if topic in topics.kept_for_good else {}))
        for topics in clusters
        for topic in topics.all
        if topic not in existing
    ]
    if not missing:
        return
    for topic, code, message in (await admin.create_topics(missing)).topic_errors:
        # A service may be allowed only the topics that it uses. It will hear if one of those is missing.
        if code not in (0, TopicAlreadyExistsError.errno, TopicAuthorizationFailedError.errno):
            raise for_code(code)(f"cannot create {topic}: {message}")


async def _settings_of(topic: str, admin: AIOKafkaAdminClient) -> dict[str, str]:
    [reply] = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, topic)])
    [(code, _, _, _, entries)] = reply.resources
    if code:
        raise for_code(code)(topic)
    return {name: value for name, value, *_ in entries}
