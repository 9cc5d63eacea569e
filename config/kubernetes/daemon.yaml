apiVersion: apps/v1
kind: Deployment
metadata:
  name: basketstream-daemon
spec:
  replicas: 2 # one works and one stands by; Kafka decides which
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: basketstream, app.kubernetes.io/component: daemon}
  template:
    metadata:
      labels: {app.kubernetes.io/name: basketstream, app.kubernetes.io/component: daemon}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # their variables would begin with BASKETSTREAM_
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: basketstream, app.kubernetes.io/component: daemon}
      containers:
        - name: daemon
          image: basketstream
          args: [run, --config, /etc/basketstream/config/basketstream.toml, --listen, "0.0.0.0:9464"]
          env:
            - name: BASKETSTREAM_SASL_USERNAME
              valueFrom:
                secretKeyRef: {name: basketstream-daemon, key: username}
          ports:
            - {name: http, containerPort: 9464}
          # Memory: shards x memory_budget + 400 MB + the window's baskets. The standby needs as much.
          resources:
            requests: {cpu: "1", memory: 3Gi}
            limits: {memory: 3Gi}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 24
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          # Ten minutes: the daemon outlasts an outage of Kafka by itself, and a restart would not end one.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 30
            timeoutSeconds: 10
            failureThreshold: 20
          # The root stays writable: Numba uses the image's compiled kernels only if it can write beside them.
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: config, mountPath: /etc/basketstream/config, readOnly: true}
            - {name: secret, mountPath: /etc/basketstream/secret, readOnly: true}
      volumes:
        - {name: config, configMap: {name: basketstream}}
        - {name: secret, secret: {secretName: basketstream-daemon}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: basketstream-daemon
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow # or an outage of Kafka would hold up a node's drain
  selector:
    matchLabels: {app.kubernetes.io/name: basketstream, app.kubernetes.io/component: daemon}
