# berth only compares itself with the cluster's scheduler, and has no right to write.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

patches:
  - target: {kind: Deployment, name: berth-bridge}
    patch: |-
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --shadow}
  - patch: |-
      $patch: delete
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata: {name: berth-scheduler}
