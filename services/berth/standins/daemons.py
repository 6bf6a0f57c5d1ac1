"""Where a DaemonSet's pods belong, and how they are tied to their nodes."""

from msgspec.structs import replace

from berth.model import node as nodes
from berth.model.node import Toleration, may_schedule_onto
from berth.model.pod import PodSpec, PodTemplate
from berth.model.selectors import NodeSelector, NodeSelectorTerm, Requirement
from berth.model.state import NodeInfo, PodInfo

_TOLERATIONS = (
    *(Toleration(key, "Exists", effect="NoExecute") for key in (nodes.NOT_READY, nodes.UNREACHABLE)),
    *(
        Toleration(key, "Exists", effect="NoSchedule")
        for key in (nodes.DISK_PRESSURE, nodes.MEMORY_PRESSURE, nodes.PID_PRESSURE, nodes.UNSCHEDULABLE)
    ),
)
_NEEDS_NO_NETWORK = Toleration(nodes.NETWORK_UNAVAILABLE, "Exists", effect="NoSchedule")


def with_daemon_tolerations(template: PodTemplate) -> PodTemplate:
    spec = template.spec
    added = (*_TOLERATIONS, _NEEDS_NO_NETWORK) if spec.host_network else _TOLERATIONS
    own = (each for each in spec.tolerations if replace(each, toleration_seconds=None) not in added)
    return replace(template, spec=replace(spec, tolerations=(*own, *added)))


def pinned(template: PodTemplate, node: str) -> PodTemplate:
    """The node's name takes the place of any required node affinity."""
    only = NodeSelector((NodeSelectorTerm(match_fields=(Requirement("metadata.name", "In", (node,)),)),))
    affinity = template.spec.affinity
    affinity = replace(affinity, node_affinity=replace(affinity.node_affinity, required=only))
    return replace(template, spec=replace(template.spec, affinity=affinity))


def home_of(pod: PodInfo) -> str:
    """The node that a daemon pod is on, or is waiting for."""
    required = pod.pod.spec.affinity.node_affinity.required
    terms = required.node_selector_terms if required else ()
    named = (each.values[0] for term in terms for each in term.match_fields if each.operator == "In")
    return pod.node or next(named, "")


def may_start(spec: PodSpec, node: NodeInfo) -> bool:
    return _selects(spec, node) and may_schedule_onto(node.taints, spec.tolerations)


def may_stay(spec: PodSpec, node: NodeInfo) -> bool:
    evicting = (taint for taint in node.taints if taint.effect == "NoExecute")
    return _selects(spec, node) and may_schedule_onto(evicting, spec.tolerations)


def _selects(spec: PodSpec, node: NodeInfo) -> bool:
    required = spec.affinity.node_affinity.required
    return (
        spec.node_name in ("", node.name)
        and spec.node_selector.items() <= node.labels.items()
        and (required is None or required.matches(node.name, node.labels))
    )
