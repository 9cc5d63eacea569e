# kubectl apply -k config/kubernetes, once the secrets exist: see docs/deploying.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - daemon.yaml
  - serve.yaml
  # - pod-monitor.yaml  # with the Prometheus Operator
images:
  - name: basketstream
    newName: registry.example.com/basketstream # where you pushed the Dockerfile's image
    newTag: "1"
configMapGenerator: # its name holds a hash, so a change of the settings replaces the pods
  - name: basketstream
    files:
      - basketstream.toml
