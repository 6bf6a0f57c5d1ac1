"""Reading changes, for queueing hints."""

from berth.model.state import Change, NodeChange, NodeInfo, PodChange, PodInfo


def departed(change: Change) -> PodInfo | None:
    """The pod as it was, if it has left its node or no longer is there what it was."""
    if not isinstance(change, PodChange) or change.old is None or not change.old.counts_on:
        return None
    old, new = change.old, change.new
    stays = new is not None and new.counts_on == old.counts_on and new.shape is old.shape
    return None if stays else old


def on_nodes(change: PodChange) -> list[PodInfo]:
    """The pod before and after, as far as other pods had to reckon with it."""
    return [pod for pod in (change.old, change.new) if pod is not None and pod.counts_on]


def is_own(pod: PodInfo, change: Change) -> bool:
    return isinstance(change, PodChange) and change.subject.uid == pod.uid


def before_and_after(change: NodeChange) -> list[NodeInfo]:
    return [node for node in (change.old, change.new) if node is not None]


def changed_labels(change: NodeChange) -> list[str]:
    """Every key, for a node that comes or goes."""
    old, new = (node.labels if node else {} for node in (change.old, change.new))
    return [key for key in old | new if old.get(key) != new.get(key)]
