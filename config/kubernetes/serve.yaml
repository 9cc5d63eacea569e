apiVersion: apps/v1
kind: Deployment
metadata:
  name: basketstream-serve
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: basketstream, app.kubernetes.io/component: serve}
  template:
    metadata:
      labels: {app.kubernetes.io/name: basketstream, app.kubernetes.io/component: serve}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # their variables would begin with BASKETSTREAM_
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: basketstream, app.kubernetes.io/component: serve}
      containers:
        - name: serve
          image: basketstream
          args: [serve, --config, /etc/basketstream/config/basketstream.toml, --host, 0.0.0.0, --port, "8080"]
          env:
            - name: BASKETSTREAM_SASL_USERNAME
              valueFrom:
                secretKeyRef: {name: basketstream-serve, key: username}
          ports:
            - {name: http, containerPort: 8080}
          # Memory grows with the published rules: see docs/deploying.md.
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 1Gi}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 24
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          lifecycle:
            preStop: # requests still come until the Service has dropped the pod
              sleep: {seconds: 5}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: config, mountPath: /etc/basketstream/config, readOnly: true}
            - {name: secret, mountPath: /etc/basketstream/secret, readOnly: true}
      volumes:
        - {name: config, configMap: {name: basketstream}}
        - {name: secret, secret: {secretName: basketstream-serve}}
---
# `serve` has no login: whoever reaches this can read the rules.
apiVersion: v1
kind: Service
metadata:
  name: basketstream
spec:
  selector: {app.kubernetes.io/name: basketstream, app.kubernetes.io/component: serve}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: basketstream-serve
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: basketstream, app.kubernetes.io/component: serve}
