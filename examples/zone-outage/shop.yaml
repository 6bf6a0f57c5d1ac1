# What runs in the cluster, and what the loss of east-a does to it.
---
# Recovers: five minutes after their nodes are tainted, its two pods in east-a are replaced elsewhere.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 6
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - {name: web, image: example.test/web:1, resources: {requests: {cpu: 1, memory: 1Gi}}}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          labelSelector: {matchLabels: {app: web}}
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor  # Without this the dead zone still counts, and replacements stay pending.
---
# Does not help: a budget holds back drains and the descheduler, not evictions from a dead node.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, namespace: shop}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: web}}
---
# Stays one short: its pod in east-a cannot be confirmed dead, and that pod's disk cannot leave the zone.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: shop}
spec:
  replicas: 3
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      containers:
        - {name: db, image: example.test/db:1, resources: {requests: {cpu: 1, memory: 4Gi}}}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: topology.kubernetes.io/zone
              labelSelector: {matchLabels: {app: db}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        storageClassName: zonal-disk
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 100Gi}}
---
# Is lost: no controller owns it.
apiVersion: v1
kind: Pod
metadata: {name: report, namespace: shop}
spec:
  nodeSelector: {topology.kubernetes.io/zone: east-a}
  containers:
    - {name: report, image: example.test/report:1, resources: {requests: {cpu: 500m}}}
