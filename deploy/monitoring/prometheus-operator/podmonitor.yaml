# It finds the pods of the namespace that it is applied to.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: stowage
  labels:
    app.kubernetes.io/name: stowage
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: stowage
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [operator, provisioner]}
  podMetricsEndpoints:
    - port: metrics
