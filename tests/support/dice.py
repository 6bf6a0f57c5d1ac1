"""Seeded random clusters that exercise every default plugin."""

import random

from tests.support.objects import HOST, PREFERRED, REQUIRED, ZONE, deleted, make, node, owned_by, pod, taint

ZONES = ["north", "south", "west"]
APPS = ["web", "db", "batch"]
NAMESPACES = ["default", "default", "default", "team"]
TAINTS = [taint("pool", value="gpu"), taint("repair"), taint("spot", "PreferNoSchedule")]
DRIVER = "disks.example.test"
GPU = "example.test/gpu"


class Dice(random.Random):
    """`event()` continues a history. It remembers what it has made, but never learns what berth decided."""

    def __init__(self, seed, *, priorities=True):
        super().__init__(seed)
        self.priorities = [0, 0, 10, 100] if priorities else [0]
        self.features = {
            feature
            for feature in ("nodes", "affinity", "spread", "volumes", "ports", "extras")
            if self.random() < 0.6
        }
        self.nodes, self.pods, self.claims = {}, {}, []
        self.made = 0

    def chance(self, probability, feature=None):
        return (feature is None or feature in self.features) and self.random() < probability

    def name(self, prefix):
        self.made += 1
        return f"{prefix}-{self.made}"

    def opening(self):
        late = {"provisioner": DRIVER, "volumeBindingMode": "WaitForFirstConsumer"}
        return [
            make("Namespace", "team", labels={"tier": "gold"}),
            make("Service", "web", namespace="default", spec={"selector": {"app": "web"}}),
            make("StorageClass", "dynamic", "storage.k8s.io/v1", **late),
            make(
                "StorageClass",
                "static",
                "storage.k8s.io/v1",
                **late | {"provisioner": "kubernetes.io/no-provisioner"},
            ),
            self.budget(),
            *(self.node() for _ in range(self.randint(2, 5))),
        ]

    def event(self):
        """One or more documents that happen together."""
        some_pod = self.choice(list(self.pods.values())) if self.pods else None
        some_node = self.choice(list(self.nodes)) if self.nodes else None
        action = self.choices(
            ["pod", "placed", "delete", "edit", "node", "renode", "drop", "other"],
            [10, 3, 4, 3, 1, 4, 0.5, 2],
        )[0]
        if action == "delete" and some_pod:
            return [deleted(self.pods.pop(some_pod["metadata"]["name"]))]
        if action == "edit" and some_pod:
            return [self.edited(some_pod)]
        if action == "node" or not some_node:
            return [self.node()]
        if action == "renode":
            return [self.changed_node(some_node)]
        if action == "drop":
            return [deleted(self.nodes.pop(some_node))]
        if action == "other":
            return self.other_objects(some_node)
        return self.pod(on=some_node if action == "placed" else None)

    def node(self, name=None):
        name = name or self.name("node")
        labels = {"size": str(self.randint(1, 4))} | ({"rack": self.choice("ab")} if self.chance(0.8) else {})
        self.nodes[name] = node(
            name,
            cpu=self.choice(["2", "3", "4100m"]),
            memory=self.choice(["4Gi", "7G"]),
            zone=self.choice(ZONES) if self.chance(0.9) else None,
            labels=labels,
            room={"pods": self.choice(["3", "110"])} | ({GPU: "2"} if self.chance(0.5, "extras") else {}),
            taints=self.sample(TAINTS, self.randint(1, 2)) if self.chance(0.4, "nodes") else [],
            unschedulable=self.chance(0.15, "nodes"),
        )
        if self.chance(0.4, "extras"):
            self.nodes[name]["status"]["images"] = [{"names": ["app:1"], "sizeBytes": 700_000_000}]
        return self.nodes[name]

    def changed_node(self, name):
        old, part = self.nodes[name], self.choice(["metadata", "spec", "status"])
        self.nodes[name] = old | {part: self.node(name)[part]}
        return self.nodes[name]

    def labels(self):
        return {"app": self.choice(APPS)} | ({"canary": "yes"} if self.chance(0.3) else {})

    def tolerations(self):
        return self.sample([*TAINTS, {"operator": "Exists", "effect": "NoSchedule"}], self.randint(0, 2))

    def pod(self, on=None):
        """The pod comes last, after any storage that it needs."""
        namespace, spec, storage = self.choice(NAMESPACES), {"affinity": self.affinity()}, []
        if self.chance(0.25, "nodes"):
            spec["nodeSelector"] = {"rack": self.choice("ab")}
        if self.chance(0.4, "nodes"):
            spec["tolerations"] = self.tolerations()
        if self.chance(0.5, "spread"):
            keys = self.sample([ZONE, HOST, "rack"], self.randint(1, 2))
            spec["topologySpreadConstraints"] = [self.spread(key) for key in keys]
        if self.chance(0.4, "volumes"):
            namespace, claim, storage = self.storage(namespace)
            spec["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]
        name = self.name("pod")
        made = self.pods[name] = pod(
            name,
            cpu=self.choice([None, "100m", "700m", "1", "1500m", "2500m"]),
            memory=self.choice([None, "500Mi", "3Gi"]),
            requests={GPU: "1"} if self.chance(0.2, "extras") else None,
            labels=self.labels(),
            namespace=namespace,
            on=on,
            priority=self.choice(self.priorities),
            metadata=owned_by("ReplicaSet", "set") if self.chance(0.3) else None,
            **spec,
        )
        if self.chance(0.3, "ports"):
            port = {"hostPort": self.choice([80, 443]), "hostIP": self.choice(["", "127.0.0.2", "127.0.0.3"])}
            made["spec"]["containers"][0]["ports"] = [port]
        return [*storage, made]

    def edited(self, old):
        metadata = old["metadata"]
        new = old | self.choice(
            [
                {"metadata": metadata | {"labels": self.labels()}},
                {"metadata": metadata | {"deletionTimestamp": "2026-01-01T00:00:00Z"}},
                {"spec": old["spec"] | {"tolerations": self.tolerations()}},
                {"status": {"phase": "Succeeded"}},
            ]
        )
        self.pods[metadata["name"]] = new
        return new

    def selector(self):
        app = self.choice(APPS)
        return self.choice(
            [
                {"matchLabels": {"app": app}},
                {"matchLabels": {"app": app}},
                {"matchExpressions": [{"key": "app", "operator": "NotIn", "values": [app]}]},
                {"matchExpressions": [{"key": "canary", "operator": "Exists"}]},
            ]
        )

    def node_term(self):
        wanted = self.choice(
            [
                {"key": ZONE, "operator": self.choice(["In", "NotIn"]), "values": self.sample(ZONES, 2)},
                {"key": "size", "operator": self.choice(["Gt", "Lt"]), "values": [self.choice("23")]},
                {"key": "rack", "operator": self.choice(["Exists", "DoesNotExist"])},
            ]
        )
        return {"matchExpressions": [wanted]}

    def pod_term(self):
        term = {"topologyKey": self.choice([ZONE, HOST, "rack"]), "labelSelector": self.selector()}
        scopes = [{}, {}, {"namespaceSelector": {}}, {"namespaceSelector": {"matchLabels": {"tier": "gold"}}}]
        return term | self.choice(scopes)

    def affinity(self):
        rules = {"nodeAffinity": {}, "podAffinity": {}, "podAntiAffinity": {}}
        if self.chance(0.25, "nodes"):
            rules["nodeAffinity"][REQUIRED] = {"nodeSelectorTerms": [self.node_term()]}
        if self.chance(0.3, "nodes"):
            rules["nodeAffinity"][PREFERRED] = [
                {"weight": self.randint(1, 100), "preference": self.node_term()}
            ]
        for kind in ("podAffinity", "podAntiAffinity"):
            if self.chance(0.3, "affinity"):
                rules[kind][REQUIRED] = [self.pod_term() for _ in range(self.choice([1, 1, 2]))]
            if self.chance(0.3, "affinity"):
                rules[kind][PREFERRED] = [
                    {"weight": self.randint(1, 100), "podAffinityTerm": self.pod_term()}
                ]
        return rules

    def spread(self, key):
        hard = self.chance(0.7)
        options = {"nodeAffinityPolicy": "Ignore", "nodeTaintsPolicy": "Honor"} | (
            {"minDomains": 3} if hard else {}
        )
        return {
            "topologyKey": key,
            "maxSkew": self.choice([1, 1, 2]),
            "whenUnsatisfiable": "DoNotSchedule" if hard else "ScheduleAnyway",
            "labelSelector": self.selector(),
        } | {option: value for option, value in options.items() if self.chance(0.25)}

    def budget(self):
        spec = {"selector": {"matchLabels": {"app": "db"}}, "maxUnavailable": 1}
        status = {"disruptionsAllowed": self.randint(0, 1)}
        return make("PodDisruptionBudget", "db", "policy/v1", namespace="default", spec=spec, status=status)

    def volume(self, name, **spec):
        zones = self.sample(ZONES, self.randint(1, 2))
        spec |= {
            "capacity": {"storage": self.choice(["1Gi", "2Gi"])},
            "accessModes": ["ReadWriteOnce", "ReadWriteOncePod"],
            "csi": {"driver": DRIVER, "volumeHandle": name},
        }
        if self.chance(0.3):
            return make("PersistentVolume", name, labels={ZONE: "__".join(zones)}, spec=spec)
        term = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": zones}]}
        return make(
            "PersistentVolume",
            name,
            spec=spec | {"nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}},
        )

    def claim(self, namespace, name):
        spec = {
            "accessModes": [self.choice(["ReadWriteOnce", "ReadWriteOncePod"])],
            "resources": {"requests": {"storage": self.choice(["1Gi", "2Gi"])}},
        }
        if self.chance(0.5):
            spec["storageClassName"] = self.choice(["dynamic", "static"])
            return [make("PersistentVolumeClaim", name, namespace=namespace, spec=spec)]
        bound = {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
        return [
            self.volume(name, claimRef={"name": name, "namespace": namespace}),
            make(
                "PersistentVolumeClaim",
                name,
                namespace=namespace,
                metadata=bound,
                spec=spec | {"volumeName": name},
            ),
        ]

    def storage(self, namespace):
        if self.claims and self.chance(0.3):
            return (*self.choice(self.claims), [])
        self.claims.append((namespace, self.name("claim")))
        return (*self.claims[-1], self.claim(*self.claims[-1]) if self.chance(0.85) else [])

    def other_objects(self, some_node):
        if not self.chance(0.8, "volumes"):
            tier = {"tier": self.choice(["gold", "tin"])}
            return [self.choice([self.budget(), make("Namespace", "team", labels=tier)])]
        if self.claims and self.chance(0.3):
            return self.claim(*self.choice(self.claims))
        if self.chance(0.5):
            return [self.volume(self.name("spare"), storageClassName="static")]
        driver = {"name": DRIVER, "allocatable": {"count": self.randint(0, 2)}}
        return [make("CSINode", some_node, "storage.k8s.io/v1", spec={"drivers": [driver]})]
