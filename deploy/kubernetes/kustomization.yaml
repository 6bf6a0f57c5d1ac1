# berth as a second scheduler. Kafka is yours to bring; docs/bridge.md shows an overlay.
# Each object names its own namespace, since one Role has to be in kube-node-lease.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - namespace.yaml
  - rbac.yaml
  - deployments.yaml
  - budgets.yaml

patches:
  - path: every-deployment.yaml
    target: {kind: Deployment}
  # History decides nothing, and a second replica of it is never ready.
  - target: {kind: Deployment, name: berth-history}
    patch: |-
      - {op: replace, path: /spec/replicas, value: 1}
      - {op: replace, path: /spec/strategy, value: {type: Recreate}}

configMapGenerator:
  - name: berth-environment
    namespace: berth
    literals:
      - BERTH_BROKERS=kafka.kafka.svc:9092
      - BERTH_CLUSTER=main
  - name: berth-config
    namespace: berth
    files:
      - config.yaml

labels:
  - pairs: {app.kubernetes.io/name: berth}
    includeSelectors: true
