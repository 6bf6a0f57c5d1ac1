apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
profiles:
  - name: rebalance
    pluginConfig:
      - name: DefaultEvictor
        args:
          nodeFit: true
    plugins:
      balance:
        enabled: [RemovePodsViolatingTopologySpreadConstraint]
