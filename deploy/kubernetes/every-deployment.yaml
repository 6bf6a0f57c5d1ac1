# One replica of a service does the work, and the other keeps its state warm to take over.
apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    spec:
      # These pods name no scheduler on purpose: berth cannot place itself.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: berth}
          matchLabelKeys: [app.kubernetes.io/component]
      containers:
        - name: berth
          image: berth
          imagePullPolicy: IfNotPresent
          envFrom:
            - configMapRef: {name: berth-environment}
            # BERTH_KAFKA_PROTOCOL, BERTH_KAFKA_USERNAME and the like.
            - secretRef: {name: berth-kafka, optional: true}
          ports:
            - {name: http, containerPort: 8080}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 2Gi}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
