"""How disrupted each zone is, and so how fast its unready nodes may be given `NoExecute`."""

from collections import OrderedDict
from datetime import datetime, timedelta
from typing import NamedTuple

from berth.model.lifecycle_settings import LifecycleSettings
from berth.model.node import LEGACY_REGION, LEGACY_ZONE, REGION, ZONE
from berth.model.records import BEGINNING
from berth.model.selectors import Labels

EXCLUDE_DISRUPTION = "node.kubernetes.io/exclude-disruption"
FEWEST_UNREADY_TO_DISRUPT = 3
LOWEST_RATE = 1e-9  # A lower one would put the next turn past the last date.

ZoneKey = tuple[str, str]


class Zone:
    """A queue of nodes behind a token bucket that holds one token."""

    def __init__(self, key: ZoneKey, rate: float) -> None:
        self.key = key
        self.members = 0
        # Of the members that are not excluded from disruption checks.
        self.size = 0
        self.unready = 0
        self.waiting: OrderedDict[str, None] = OrderedDict()
        self.rate = rate
        self.next_turn_at = BEGINNING
        # When the rate was last changed, and the rate and next turn until that instant.
        self._before: tuple[datetime, float, datetime] | None = None

    def spend_turn(self, now: datetime) -> None:
        self._before = None
        self._wait_from(now)

    def set_rate(self, rate: float, now: datetime) -> None:
        """As upstream, a zone that had no turn to give starts its wait afresh at the new rate."""
        if self._before and self._before[0] == now:
            _, self.rate, self.next_turn_at = self._before  # A rate that held for no time never held.
        if rate != self.rate:
            self._before = now, self.rate, self.next_turn_at
            had_turn = self.rate and self.next_turn_at <= now
            self.rate = rate
            if not had_turn:
                self._wait_from(now)

    def _wait_from(self, now: datetime) -> None:
        if self.rate:
            self.next_turn_at = now + timedelta(seconds=1 / max(self.rate, LOWEST_RATE))


class Member(NamedTuple):
    zone: Zone
    counted: bool
    ready: bool


class Zones:
    def __init__(self, settings: LifecycleSettings) -> None:
        # No node anywhere is ready, so the fault more likely lies with whoever watches them.
        self.all_down = False
        self._settings = settings
        self._zones: dict[ZoneKey, Zone] = {}
        self._members: dict[str, Member] = {}
        self._size = 0
        self._unready = 0
        self._recounted: dict[ZoneKey, Zone] = {}
        self._with_queue: dict[ZoneKey, Zone] = {}

    def zone_of(self, name: str) -> Zone:
        return self._members[name].zone

    def update(self, name: str, labels: Labels, *, ready: bool) -> None:
        key = _zone_key(labels)
        if key not in self._zones:
            self._zones[key] = Zone(key, self._settings.node_eviction_rate)
        member = Member(self._zones[key], EXCLUDE_DISRUPTION not in labels, ready)
        if member != self._members.get(name):
            self.remove(name)
            self._members[name] = member
            self._count(member, 1)

    def remove(self, name: str) -> None:
        if name in self._members:
            self.dequeue(name)
            self._count(self._members.pop(name), -1)

    def set_rates(self, now: datetime) -> None:
        """Called once all the nodes that changed together have been counted."""
        was_all_down, self.all_down = self.all_down, 0 < self._size == self._unready
        for zone in list((self._recounted if self.all_down == was_all_down else self._zones).values()):
            zone.set_rate(self._rate_for(zone), now)
            if not zone.members:
                del self._zones[zone.key]
        self._recounted.clear()

    def enqueue(self, name: str) -> None:
        zone = self.zone_of(name)
        zone.waiting[name] = None
        self._with_queue[zone.key] = zone

    def dequeue(self, name: str) -> None:
        zone = self.zone_of(name)
        if name in zone.waiting:
            del zone.waiting[name]
            if not zone.waiting:
                del self._with_queue[zone.key]

    def take_turn(self, now: datetime) -> str | None:
        """A waiting node whose turn has come."""
        for zone in self._with_queue.values():
            if zone.rate and zone.next_turn_at <= now:
                name = next(iter(zone.waiting))
                self.dequeue(name)
                zone.spend_turn(now)
                return name
        return None

    def return_turn(self, name: str) -> None:
        if name in self._members:
            self.zone_of(name).next_turn_at = BEGINNING

    def next_due(self) -> datetime | None:
        return min((zone.next_turn_at for zone in self._with_queue.values() if zone.rate), default=None)

    def _count(self, member: Member, step: int) -> None:
        zone = self._recounted[member.zone.key] = member.zone
        zone.members += step
        if member.counted:
            zone.size += step
            self._size += step
            if not member.ready:
                zone.unready += step
                self._unready += step

    def _rate_for(self, zone: Zone) -> float:
        """A zone that is wholly down is emptied at the normal rate, since the others can take its pods."""
        settings = self._settings
        if self.all_down:
            return 0
        if (
            FEWEST_UNREADY_TO_DISRUPT <= zone.unready < zone.size
            and zone.unready / zone.size >= settings.unhealthy_zone_threshold
        ):
            is_large = zone.size > settings.large_cluster_size_threshold
            return settings.secondary_node_eviction_rate if is_large else 0
        return settings.node_eviction_rate


def _zone_key(labels: Labels) -> ZoneKey:
    """Here the old labels win over the new, as they do in the controller."""
    return labels.get(LEGACY_REGION, labels.get(REGION, "")), labels.get(LEGACY_ZONE, labels.get(ZONE, ""))
