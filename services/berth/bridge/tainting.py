"""Carries out `Tainted` and `Untainted`."""

import msgspec

from berth.bridge.api import Api, path_of
from berth.bridge.chore import Chore, timestamp
from berth.model.cluster import Cluster
from berth.model.codec import to_document
from berth.model.state import HeldTaint, NodeInfo


def unwritten_taints(node: NodeInfo) -> list[HeldTaint]:
    written = {taint.identity for taint in node.node.spec.taints}
    return [held for held in node.held_taints if held.seq and held.taint.identity not in written]


def lifted_taints(node: NodeInfo) -> set[str]:
    """By identity, those that the node still carries."""
    return {taint.identity for taint in node.node.spec.taints} - {
        held.taint.identity for held in node.held_taints
    }


class Tainting(Chore):
    def __init__(self, api: Api, cluster: Cluster, node: NodeInfo) -> None:
        super().__init__(api, cluster)
        self._node, self._added, self._lifted = node, unwritten_taints(node), lifted_taints(node)
        self.identity = (*self.decisions(), *sorted(self._lifted), node.node.metadata.resource_version)

    def decisions(self) -> list[int]:
        return [held.seq for held in self._added]

    async def do(self) -> bool:
        """A node's taints are written as a whole, so the others are read first, with all their fields."""
        path = path_of("Node", self._node.name)
        current = msgspec.json.decode(await self.api.call("GET", path))
        before = {f"{taint['key']}:{taint['effect']}": taint for taint in current["spec"].get("taints", ())}
        after = {identity: taint for identity, taint in before.items() if identity not in self._lifted}
        for taint in (held.taint for held in self._added):
            timed = {"timeAdded": timestamp()} if taint.effect == "NoExecute" else {}
            after.setdefault(taint.identity, to_document(taint) | timed)
        if after != before:
            metadata = {
                "uid": self._node.node.metadata.uid,
                "resourceVersion": current["metadata"]["resourceVersion"],
            }
            await self.api.call(
                "PATCH", path, {"metadata": metadata, "spec": {"taints": list(after.values())}}
            )
        return True
