"""Divides clusters among a service's replicas, and moves as few as it can."""

from collections.abc import Iterable, Mapping
from time import time
from typing import Any, NamedTuple

import msgspec
from aiokafka.coordinator.protocol import ConsumerProtocolMemberAssignment, ConsumerProtocolMemberMetadata


class Member(NamedTuple):
    """`held` is what it was last given, and `given_at` when: a replica that was paused is out of date."""

    wanted: Iterable[str]
    held: list[str]
    given_at: float


def divide(members: Mapping[str, Member]) -> dict[str, list[str]]:
    shares: dict[str, list[str]] = {name: [] for name in members}
    candidates: dict[str, list[str]] = {}
    for name, member in sorted(members.items(), key=lambda each: (-each[1].given_at, each[0])):
        for topic in member.wanted:
            candidates.setdefault(topic, []).append(name)

    def least_busy(topic: str) -> str:
        return min(candidates[topic], key=lambda name: len(shares[name]))

    for topic, names in sorted(candidates.items()):
        holder = next((name for name in names if topic in members[name].held), None)
        shares[holder or least_busy(topic)].append(topic)

    def next_move() -> tuple[str, str] | None:
        for name, share in sorted(shares.items(), key=lambda each: -len(each[1])):
            # What it did not hold before goes first, since that has no fold to lose.
            for topic in sorted(share, key=lambda topic: topic in members[name].held):
                if len(share) - len(shares[least_busy(topic)]) > 1:
                    return name, topic
        return None

    while move := next_move():
        giver, topic = move
        shares[least_busy(topic)].append(topic)
        shares[giver].remove(topic)
    return shares


class Assignor:
    """aiokafka's own sticky assignor keeps its state in the class, so two groups cannot share a process."""

    name = "berth"

    def __init__(self) -> None:
        self._claim: tuple[list[str], float] = ([], 0.0)

    def metadata(self, topics: Iterable[str]) -> Any:
        return ConsumerProtocolMemberMetadata(0, list(topics), msgspec.json.encode(self._claim))

    def assign(self, _: object, members: Mapping[str, Any]) -> dict[str, Any]:
        shares = divide(
            {
                name: Member(member.subscription, *msgspec.json.decode(member.user_data))
                for name, member in members.items()
            }
        )
        return {
            name: ConsumerProtocolMemberAssignment(0, [(topic, [0]) for topic in share], b"")
            for name, share in shares.items()
        }

    def on_assignment(self, assignment: Any) -> None:
        self._claim = ([partition.topic for partition in assignment.partitions()], time())
