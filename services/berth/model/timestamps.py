"""The times that input may name, and where objects carry them."""

from datetime import UTC, datetime

from berth.model.errors import BadInputError
from berth.model.kinds import AnyObject
from berth.model.node import Lease, Node
from berth.model.pod import Pod

# Far enough from the ends of the calendar that no timer added to a time can overflow.
EARLIEST = datetime(1970, 1, 1, tzinfo=UTC)
LATEST = datetime(3000, 1, 1, tzinfo=UTC)

DELETION = "metadata.deletionTimestamp"


def check_time(field: str, time: datetime | None) -> None:
    if time is not None and not EARLIEST <= time < LATEST:
        raise BadInputError(f"`{field}`: {time.isoformat()} is outside the years 1970 to 2999")


def timestamps_in(held: AnyObject) -> list[tuple[str, datetime]]:
    """Each with the name of its field."""
    metadata = held.metadata
    found = [
        ("metadata.creationTimestamp", metadata.creation_timestamp),
        (DELETION, metadata.deletion_timestamp),
    ]
    if isinstance(held, Pod):
        found.append(("status.startTime", held.status.start_time))
        for condition in held.status.conditions:
            found.append(("status.conditions[].lastTransitionTime", condition.last_transition_time))
    elif isinstance(held, Node):
        for reported in held.status.conditions:
            found.append(("status.conditions[].lastHeartbeatTime", reported.last_heartbeat_time))
    elif isinstance(held, Lease):
        found.append(("spec.renewTime", held.spec.renew_time))
    return [(field, time) for field, time in found if time is not None]
