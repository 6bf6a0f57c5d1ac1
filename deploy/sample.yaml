# The compose file feeds this with the nodes and workloads of examples/zone-outage.
# It stays pending until a node with a GPU arrives.
apiVersion: v1
kind: Pod
metadata: {name: training, namespace: shop}
spec:
  containers:
    - {name: training, image: example.test/training:1, resources: {limits: {cpu: 2, nvidia.com/gpu: 1}}}
