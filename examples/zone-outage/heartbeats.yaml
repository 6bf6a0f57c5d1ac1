# A node's Lease is its heartbeat. One that is not heard for 50 seconds is taken for dead.
---
# The files without times start here.
type: MODIFIED
time: 2026-01-01T09:00:00Z
object:
  kind: LeaseList
  items:
    - metadata: {name: a1, namespace: kube-node-lease}
    - metadata: {name: a2, namespace: kube-node-lease}
    - metadata: {name: b1, namespace: kube-node-lease}
    - metadata: {name: b2, namespace: kube-node-lease}
    - metadata: {name: c1, namespace: kube-node-lease}
    - metadata: {name: c2, namespace: kube-node-lease}
---
# The last that is heard of east-a.
type: MODIFIED
time: 2026-01-01T09:00:40Z
object:
  kind: LeaseList
  items:
    - metadata: {name: a1, namespace: kube-node-lease}
    - metadata: {name: a2, namespace: kube-node-lease}
    - metadata: {name: b1, namespace: kube-node-lease}
    - metadata: {name: b2, namespace: kube-node-lease}
    - metadata: {name: c1, namespace: kube-node-lease}
    - metadata: {name: c2, namespace: kube-node-lease}
---
type: MODIFIED
time: 2026-01-01T09:01:20Z
object:
  kind: LeaseList
  items:
    - metadata: {name: b1, namespace: kube-node-lease}
    - metadata: {name: b2, namespace: kube-node-lease}
    - metadata: {name: c1, namespace: kube-node-lease}
    - metadata: {name: c2, namespace: kube-node-lease}
---
# After the last event the clock runs on, and no more nodes fall silent.
type: MODIFIED
time: 2026-01-01T09:02:00Z
object:
  kind: LeaseList
  items:
    - metadata: {name: b1, namespace: kube-node-lease}
    - metadata: {name: b2, namespace: kube-node-lease}
    - metadata: {name: c1, namespace: kube-node-lease}
    - metadata: {name: c2, namespace: kube-node-lease}
