apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-taints}
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-taints}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-taints}
subjects:
  - {kind: ServiceAccount, name: berth-bridge, namespace: berth}
