"""What berth says about input that it only counts."""

import re

import msgspec
from msgspec import Raw

from berth.model.codec import Schema
from berth.model.errors import BadInputError
from berth.model.events import Skip

_CONFIG_KINDS = ("KubeSchedulerConfiguration", "DeschedulerPolicy", "BerthConfiguration")


class _Wishes(Schema, frozen=True):
    """The parts of an object that can ask for pods. Its `data` and `status` only describe them."""

    spec: object = None
    template: object = None
    objects: object = None


class _Status(Schema, frozen=True):
    code: int | None = None


def skipped_object(kind: str, document: bytes | Raw, *, group: str = "") -> Skip:
    """`group` tells a custom resource from its namesake."""
    if not re.fullmatch(r"[A-Za-z][-A-Za-z0-9]*", kind):
        raise BadInputError(f"`kind`: {kind!r} is not the name of a kind")
    kind = f"{kind}.{group}" if group else kind
    if kind in _CONFIG_KINDS:
        return Skip(kind, f"skipped a {kind}: it takes effect only through --config")
    if b'"containers"' in bytes(document):
        wishes = msgspec.json.decode(document, type=_Wishes)
        if _holds_containers([wishes.spec, wishes.template, wishes.objects]):
            return Skip(kind, f"skipped kind {kind}, which holds a pod template: berth makes no pods from it")
    return Skip(kind)


def skipped_watch_error(status: Raw) -> Skip:
    code = msgspec.json.decode(status, type=_Status).code
    error = f"error {code}" if code in range(100, 600) else "an error"
    return Skip("ERROR", f"the watch reported {error}, so events may be missing")


def _holds_containers(unseen: list[object]) -> bool:
    while unseen:
        value = unseen.pop()
        if isinstance(value, list):
            unseen += value
        elif isinstance(value, dict):
            if isinstance(value.get("containers"), list):
                return True
            unseen += value.values()
    return False
