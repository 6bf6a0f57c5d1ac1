# Only the bridge talks to the API server. The other services get no token.
apiVersion: v1
kind: ServiceAccount
metadata: {name: berth-bridge, namespace: berth}
---
# With the Role below, this is all that `berth record`, `kubectl berth` and `--shadow` need.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-reader}
rules:
  - apiGroups: [""]
    resources:
      - limitranges
      - namespaces
      - nodes
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - replicationcontrollers
      - services
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-reader}
subjects:
  - {kind: ServiceAccount, name: berth-bridge, namespace: berth}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: berth-heartbeats, namespace: kube-node-lease}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: berth-heartbeats, namespace: kube-node-lease}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth-heartbeats}
subjects:
  - {kind: ServiceAccount, name: berth-bridge, namespace: berth}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-scheduler}
rules:
  - apiGroups: [""]
    resources: [pods/binding]
    verbs: [create]
  # Conditions and nominations.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  # Preemption.
  - apiGroups: [""]
    resources: [pods]
    verbs: [delete]
  # Claims that wait for their first pod.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-scheduler}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-scheduler}
subjects:
  - {kind: ServiceAccount, name: berth-bridge, namespace: berth}
