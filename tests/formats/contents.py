"""Plain views of a fold, for comparing one with another."""

from msgspec import Struct

from berth.model.cluster import Cluster
from berth.model.codec import Schema, to_document
from berth.model.fold import fold
from berth.model.shape import Shape


def folded(records, cluster=None):
    cluster = cluster or Cluster()
    for record in records:
        fold(cluster, record)
    return cluster


def contents_of(cluster):
    """All that it holds, found by reflection, so that a new field is compared without being listed.

    Mappings become lists of pairs, since their order counts. Shapes are numbered, since identity does.
    """
    shapes = {}

    def plain(value):
        if isinstance(value, Schema):
            return value
        if isinstance(value, Shape):
            return shapes.setdefault(value, len(shapes)), value.spec, plain(value.requests)
        if isinstance(value, Struct):
            return {field: plain(getattr(value, field)) for field in value.__struct_fields__}
        if isinstance(value, dict):
            return type(value), [(key, plain(item)) for key, item in value.items()]
        if isinstance(value, tuple | list):
            return type(value), [plain(item) for item in value]
        return value

    return {field: plain(value) for field, value in vars(cluster).items()}


def facts_of(cluster):
    """What the fold means, in terms that outlast any change to its types."""
    pods = {
        key: f"{pod.standing} on {pod.node or '-'}, nominated to {pod.nominated or '-'}, "
        f"{pod.attempts} attempts{', terminating' if pod.terminating else ''}"
        for key, pod in cluster.pods.items()
    }
    return to_document(
        {
            "seq": cluster.seq,
            "time": cluster.time,
            "epochs": {service: [each.seq, each.last_number] for service, each in cluster.epochs.items()},
            "pods": pods,
            "taints": {
                name: {held.taint.identity: held.since for held in node.held_taints}
                for name, node in cluster.nodes.items()
            },
            "requested": {name: occupancy.requested for name, occupancy in cluster.occupancy.items()},
            "silence": {name: cluster.silence_of(name) for name in cluster.nodes},
            "objects": [" ".join(reference) for reference in cluster.applied_seqs],
            "syncs": list(cluster.syncs),
            "offsets": cluster.offsets,
        }
    )
