# Two nodes and three tenants: `red` gets the cheap node, `green` the dear one, and `blue` waits.
apiVersion: v1
kind: Node
metadata: {name: cheap, labels: {example.test/cents-per-hour: "4"}}
status: {allocatable: {cpu: 4, memory: 16Gi, pods: 110}}
---
apiVersion: v1
kind: Node
metadata: {name: dear, labels: {example.test/cents-per-hour: "19"}}
status: {allocatable: {cpu: 4, memory: 16Gi, pods: 110}}
---
apiVersion: v1
kind: PodList
items:
  - metadata: {name: app, namespace: red}
    spec: &spec {containers: [{name: app, image: example.test/app:1}]}
  - metadata: {name: app, namespace: green}
    spec: *spec
  - metadata: {name: app, namespace: blue}
    spec: *spec
