"""kube-scheduler's messages, taken apart."""

import re
from collections import Counter
from functools import lru_cache

from berth.model.state import PodInfo

_FIRST_SENTENCE = re.compile(r"0/\d+ nodes are available: (.*?)\.(?: |$)", re.DOTALL)
# Older releases name the taint.
_NAMED_TAINT = re.compile(r"had (?:untolerated )?taint \{.*")
_NEVER_CANDIDATES = ("untolerated taint", "node affinity", "satisfy plugin(s)", "volume zone")


def reasons_in(message: str) -> Counter[str]:
    """Nodes by reason. Empty for a message in any other form."""
    reasons: Counter[str] = Counter()
    if sentence := _FIRST_SENTENCE.match(message):
        for part in re.split(r", (?=\d+ )", sentence[1]):
            count, reason = re.fullmatch(r"(?:(\d{1,9}) )?(.*)", part, re.DOTALL).groups()  # type: ignore[union-attr]
            reasons[_NAMED_TAINT.sub("had untolerated taint(s)", reason)] += int(count or 1)
    return reasons


def blocker_of(pod: PodInfo) -> str:
    """A few words to group pending pods by, from the last attempt alone. Empty for any other pod."""
    if not pod.pending:
        return ""
    if pod.terminating:
        return "Being deleted"
    if pod.nominated:
        return "Nominated, and waits for room"
    if pod.standing == "advised":
        return "Fits, but the binding was only advice"
    if pod.setback is None:
        return f"Not tried yet by {pod.shape.scheduler_name}"
    if pod.setback.stage == "PreEnqueue":
        return "Gated"
    if pod.setback.stage is None:
        return f"Error in {pod.setback.plugins[0]}" if pod.setback.plugins else "Its binding was undone"
    return _main_reason(pod.setback.message)


@lru_cache(maxsize=1024)
def _main_reason(message: str) -> str:
    """The commonest reason among the nodes that the pod could ever have had."""
    reasons = reasons_in(message)
    if not reasons:
        return message[:100]
    main = max(reasons, key=lambda each: (not any(part in each for part in _NEVER_CANDIDATES), reasons[each]))
    # Each pod of a StatefulSet misses a claim of its own.
    main = re.sub(r' "[^"]*"', "", main).removeprefix("node(s) ")
    return main[:1].upper() + main[1:]
