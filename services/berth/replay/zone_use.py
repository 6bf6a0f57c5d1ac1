"""A table of what pods request in each zone, out of what its nodes can allocate."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from berth.model.cluster import Cluster
from berth.model.node import zone_of
from berth.model.resources import is_extended

MAX_ZONES = 20
MAX_EXTENDED_RESOURCES = 3

_UNITS = {"cpu": (1000, ""), "memory": (2**30, "Gi")}


class _Use:
    def __init__(self) -> None:
        self.nodes = 0
        self.requested: Counter[str] = Counter()
        self.allocatable: Counter[str] = Counter()

    def cells(self, resources: Sequence[str]) -> list[str]:
        return [f"{self.nodes:,}", f"{self.requested['pods']:,}", *map(self._share, resources)]

    def _share(self, resource: str) -> str:
        requested, allocatable = self.requested[resource], self.allocatable[resource]
        if not allocatable:
            return "-"
        scale, unit = _UNITS.get(resource, (1, ""))
        used, whole = _rounded(requested / scale), _rounded(allocatable / scale)
        return f"{used}/{whole}{unit} {requested / allocatable:4.0%}"


def _rounded(amount: float) -> str:
    return f"{amount:,.0f}" if amount >= 100 else f"{amount:.1f}".removesuffix(".0")


def zone_table(cluster: Cluster) -> Iterator[str]:
    everywhere = _Use()
    by_zone: dict[str, _Use] = defaultdict(_Use)
    for node in cluster.nodes.values():
        for use in (everywhere, by_zone[zone_of(node.labels) or "(no zone)"]):
            use.nodes += 1
            use.requested.update(cluster.on(node.name).requested)
            use.allocatable.update(node.allocatable)

    extended = sorted(name for name, amount in everywhere.allocatable.items() if amount and is_extended(name))
    extended.sort(key=lambda name: not everywhere.requested[name])
    resources = ["cpu", "memory", *extended[:MAX_EXTENDED_RESOURCES]]
    rows = [["Zone", "Nodes", "Pods", *resources]]
    rows += [[zone, *by_zone[zone].cells(resources)] for zone in sorted(by_zone)[:MAX_ZONES]]
    if len(by_zone) > 1:
        rows.append([f"all {len(by_zone):,} zones", *everywhere.cells(resources)])

    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        yield "   ".join([name.ljust(first), *map(str.rjust, cells, widths)])
