# Six replicas start while there is only one zone. A minute later a second one opens, with room for two.
type: ADDED
time: 2026-01-01T00:00:00Z
object:
  apiVersion: v1
  kind: Node
  metadata:
    name: east-1
    labels: {topology.kubernetes.io/zone: east}
  status:
    allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 6
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: web:1
          resources:
            requests: {cpu: "1", memory: 1Gi}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels: {app: web}
---
type: ADDED
time: 2026-01-01T00:01:00Z
object:
  apiVersion: v1
  kind: Node
  metadata:
    name: west-1
    labels: {topology.kubernetes.io/zone: west}
  status:
    allocatable: {cpu: "2", memory: 8Gi, pods: "110"}
