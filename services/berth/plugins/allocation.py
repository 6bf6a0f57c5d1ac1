"""What the two resource plugins share: which resources count towards a score."""

from typing import Annotated

import msgspec

from berth.model.resources import NATIVE, Amounts
from berth.plugins.interface import Arguments


class ResourceWeight(Arguments, frozen=True):
    name: str
    weight: Annotated[int, msgspec.Meta(ge=0, le=100)] = 1


CPU_AND_MEMORY = (ResourceWeight("cpu"), ResourceWeight("memory"))


Counted = tuple[tuple[str, int, int], ...]


def counted(resources: tuple[ResourceWeight, ...], requests: Amounts) -> Counted:
    """Each resource's name, request and weight. An extended one counts only if the pod requests it."""
    return tuple(
        (each.name, requests.get(each.name, 0), each.weight or 1)
        for each in resources or CPU_AND_MEMORY
        if each.name != "pods" and (each.name in NATIVE or requests.get(each.name))
    )
