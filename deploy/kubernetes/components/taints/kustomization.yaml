# berth taints unhealthy nodes and evicts their pods, in place of the cluster's own controllers.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources:
  - rbac.yaml

patches:
  - target: {kind: Deployment, name: berth-bridge}
    patch: |-
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --carry-out=taints}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --carry-out=evictions}
