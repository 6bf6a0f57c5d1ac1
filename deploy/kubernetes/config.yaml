# Admission's --config. A KubeSchedulerConfiguration and a DeschedulerPolicy may follow as further documents.
apiVersion: berth/v1
kind: BerthConfiguration
