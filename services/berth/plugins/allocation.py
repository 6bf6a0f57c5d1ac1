"""What the two resource plugins share: which resources count towards a score."""

from typing import Annotated

import msgspec

from berth.model.resources import NATIVE, Amounts
from berth.plugins.interface import Arguments


class ResourceWeight(Arguments, frozen=True):
    name: str
    weight: Annotated[int, msgspec.Meta(ge=0, le=100)] = 1


CPU_AND_MEMORY = (ResourceWeight("cpu"), ResourceWeight("memory"))


Counted = tuple[tuple[str, float, int], ...]


def counted(resources: tuple[ResourceWeight, ...], requests: Amounts) -> Counted:
    """Each resource's name, request and weight. An extended one counts only if the pod requests it."""
    found = []
    for each in resources or CPU_AND_MEMORY:
        amount = float(requests.get(each.name, 0))
        if each.name != "pods" and (amount or each.name in NATIVE):
            found.append((each.name, amount, each.weight or 1))
    return tuple(found)
