# What sets each service apart. The rest is in every-deployment.yaml.
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: berth-admission, namespace: berth}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: admission}
  template:
    metadata:
      labels: {app.kubernetes.io/component: admission}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: berth
          args: [run, admission, --host=0.0.0.0, --port=8080, --config=/etc/berth/config.yaml]
          volumeMounts:
            - {name: config, mountPath: /etc/berth, readOnly: true}
      volumes:
        - name: config
          configMap: {name: berth-config}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: berth-scheduler, namespace: berth}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: scheduler}
  template:
    metadata:
      labels: {app.kubernetes.io/component: scheduler}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: berth
          args: [run, scheduler, --host=0.0.0.0, --port=8080]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: berth-hints, namespace: berth}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: hints}
  template:
    metadata:
      labels: {app.kubernetes.io/component: hints}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: berth
          args: [run, hints, --host=0.0.0.0, --port=8080]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: berth-lifecycle, namespace: berth}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: lifecycle}
  template:
    metadata:
      labels: {app.kubernetes.io/component: lifecycle}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: berth
          args: [run, lifecycle, --host=0.0.0.0, --port=8080]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: berth-descheduler, namespace: berth}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: descheduler}
  template:
    metadata:
      labels: {app.kubernetes.io/component: descheduler}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: berth
          args: [run, descheduler, --host=0.0.0.0, --port=8080]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: berth-bridge, namespace: berth}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: bridge}
  template:
    metadata:
      labels: {app.kubernetes.io/component: bridge}
    spec:
      serviceAccountName: berth-bridge
      containers:
        - name: berth
          args: [bridge, --host=0.0.0.0, --port=8080]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: berth-history, namespace: berth}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: history}
  template:
    metadata:
      labels: {app.kubernetes.io/component: history}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: berth
          args: [run, history, --host=0.0.0.0, --port=8080]
