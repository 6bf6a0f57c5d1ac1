# While Kafka is away no replica is ready, and that must not block the drain of a node.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: berth-admission, namespace: berth}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: admission}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: berth-scheduler, namespace: berth}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: scheduler}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: berth-hints, namespace: berth}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: hints}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: berth-lifecycle, namespace: berth}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: lifecycle}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: berth-descheduler, namespace: berth}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: descheduler}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: berth-bridge, namespace: berth}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: bridge}
