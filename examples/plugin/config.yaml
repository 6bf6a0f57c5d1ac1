apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - plugins:
      multiPoint:
        enabled: [{name: TenantLimit, weight: 5}]
    pluginConfig:
      - name: TenantLimit
        args: {maxTenants: 1}
