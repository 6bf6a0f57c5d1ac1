"""What must hold after every committed record, and what must hold once all is healed and quiet."""

from berth.model import records
from berth.model.cluster import Cluster
from berth.model.fold import fold
from tests.support.oracle import FILTERS, feasible_nodes, neighbours, placed_pods, ports_free

# What a node must be like. Rules about other pods can be broken from outside while a binding is on its way.
NODE_RULES = ("NodeUnschedulable", "TaintToleration", "NodeAffinity")


class ViolationError(AssertionError):
    pass


def require(holds, rule, subject):
    if not holds:
        raise ViolationError(f"{rule}: {subject}")


class Invariants:
    """Folds the journal from its start, and never from a snapshot."""

    def __init__(self):
        self.cluster = Cluster()
        self._epochs = {}
        self._bound = set()

    def check(self, record):
        cluster = self.cluster
        require(record.time >= cluster.time, "time never goes back", record)
        match record:
            case records.Started():
                self._epochs[record.service] = record.seq
            case records.Configured():
                self._epochs.clear()
            case records.Checkpoint():
                moved_on = all(at > cluster.offsets.get(topic, 0) for topic, at in record.offsets.items())
                require(moved_on, "no input is read twice", record)
            case records.Undone(decision="Bound"):
                self._bound.discard(record.uid)
            case records.Refused(proposal=proposal):
                require(
                    proposal.epoch == self._epochs.get(proposal.service), "a zombie never decides", record
                )
            case records.BaseDecision():
                require(record.epoch == self._epochs.get(record.service), "a zombie never decides", record)
                if not record.advisory:
                    self._check_decision(record)
        fold(cluster, record)

    def check_at_rest(self, world):
        cluster = self.cluster
        held = {each: cluster.find(*each).metadata.resource_version for each in cluster.references()}
        real = {reference: each["metadata"]["resourceVersion"] for reference, each in world.objects.items()}
        require(held == real, "no event is lost", sorted(held.items() ^ real.items()))
        for node in cluster.nodes.values():
            believed = node.ready == node.node.status.condition("Ready").status
            only_advised = "Untainted" in cluster.config.settings.advisory
            require(believed or only_advised, "a node that is heard is believed", node.name)
        for pod in cluster.pods.values():
            require(pod.standing != "reserved", "every reservation ends", pod.key)
            if _awaits_a_node(pod):
                require(not feasible_nodes(cluster, pod), "every pod that fits is bound", pod.key)

    def _check_decision(self, decision):
        cluster = self.cluster
        if isinstance(decision, records.Placement):
            self._check_placement(decision)
        if isinstance(decision, records.Evicted) and decision.preemptor:
            victim, preemptor = cluster.pods[decision.pod], cluster.pods[decision.preemptor]
            require(
                victim.shape.priority < preemptor.shape.priority, "only lesser pods are preempted", decision
            )
        if isinstance(decision, records.Evicted | records.Tainted) and decision.silence:
            heartbeat = cluster.heartbeats.get(decision.node)
            require(
                not heartbeat or heartbeat.seq <= decision.basis, "a node heard since is spared", decision
            )

    def _check_placement(self, placement):
        cluster = self.cluster
        pod, node = cluster.pods[placement.pod], cluster.nodes[placement.node]
        require(pod.uid not in self._bound and not pod.pod.spec.node_name, "no pod is bound twice", placement)
        if isinstance(placement, records.Bound):
            self._bound.add(pod.uid)
        others = [(other, place) for other, place in placed_pods(cluster) if other.key != pod.key]
        for resource in pod.shape.requests.keys() - set(placement.unchecked):
            wanted = sum(each.shape.requests.get(resource, 0) for each in (pod, *neighbours(node, others)))
            require(wanted <= node.allocatable.get(resource, 0), "no overcommit", placement)
        ours = [(other, place) for other, place in others if other.bound_seq]
        require(ports_free(cluster, pod, node, ours), "berth gives no host port twice", placement)
        for name in NODE_RULES:
            require(FILTERS[name](cluster, pod, node, others), f"a binding obeys {name}", placement)


def _awaits_a_node(pod):
    """The oracle knows nothing of gates, or of what an impure plugin turned away."""
    turned_away = pod.standing == "parked" and pod.setback.stage in ("Permit", "PreBind")
    waits = pod.standing in ("queued", "parked") and not pod.terminating
    return waits and not turned_away and not pod.pod.spec.scheduling_gates
