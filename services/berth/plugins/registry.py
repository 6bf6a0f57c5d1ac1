"""Every plugin by name: berth's own, then those that installed packages offer."""

from berth.model.errors import BadInputError
from berth.plugins.balanced_allocation import NodeResourcesBalancedAllocation
from berth.plugins.default_preemption import DefaultPreemption
from berth.plugins.image_locality import ImageLocality
from berth.plugins.inter_pod_affinity import InterPodAffinity
from berth.plugins.interface import Plugin
from berth.plugins.node_affinity import NodeAffinity
from berth.plugins.node_ports import NodePorts
from berth.plugins.node_resources_fit import NodeResourcesFit
from berth.plugins.node_unschedulable import NodeUnschedulable
from berth.plugins.node_volume_limits import NodeVolumeLimits
from berth.plugins.pod_topology_spread import PodTopologySpread
from berth.plugins.priority_sort import PrioritySort
from berth.plugins.scheduling_gates import SchedulingGates
from berth.plugins.taint_toleration import TaintToleration
from berth.plugins.volume_binding import VolumeBinding
from berth.plugins.volume_restrictions import VolumeRestrictions
from berth.plugins.volume_zone import VolumeZone

ENTRY_POINT_GROUP = "berth.plugins"

# kube-scheduler's default plugins in its order, with their weights.
DEFAULT_PLUGINS: dict[type[Plugin], int] = {
    SchedulingGates: 0,
    PrioritySort: 0,
    NodeUnschedulable: 0,
    TaintToleration: 3,
    NodeAffinity: 2,
    NodePorts: 0,
    NodeResourcesFit: 1,
    VolumeRestrictions: 0,
    NodeVolumeLimits: 0,
    VolumeBinding: 0,
    VolumeZone: 0,
    PodTopologySpread: 2,
    InterPodAffinity: 2,
    DefaultPreemption: 0,
    NodeResourcesBalancedAllocation: 1,
    ImageLocality: 1,
}

# Default plugins that a config may name, but that have no code here.
WITHOUT_CODE = {
    "NodeName": "a pod that names its node is placed there already",
    "DefaultBinder": "a binding is a record in the journal",
    "DynamicResources": "pods with resourceClaims stay pending",
}


def find_plugin(name: str) -> type[Plugin]:
    for plugin in DEFAULT_PLUGINS:
        if plugin.name == name:
            return plugin
    from importlib.metadata import entry_points  # Slow to import, and most configs need none.

    offered = entry_points(group=ENTRY_POINT_GROUP)
    if name not in offered.names:
        raise BadInputError(f"plugin {name!r} is not built in, and no installed package offers it")
    try:
        found = offered[name].load()
    except Exception as error:
        raise BadInputError(f"plugin {name!r} cannot be loaded: {error!r}") from error
    if not (isinstance(found, type) and issubclass(found, Plugin) and found.name == name):
        raise BadInputError(f"entry point {name!r} must be a berth.plugins.Plugin with that name")
    return found
