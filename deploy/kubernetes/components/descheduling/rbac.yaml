apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-descheduling}
rules:
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-descheduling}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-descheduling}
subjects:
  - {kind: ServiceAccount, name: berth-bridge, namespace: berth}
