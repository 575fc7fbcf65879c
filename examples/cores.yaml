# Two cores that pods can have to themselves, one to share, and four for OSDs and bricks.
apiVersion: stowage.dev/v1alpha1
kind: CoreLayout
metadata:
  name: storage
spec:
  nodeSelector:
    matchLabels:
      role: storage
  exclusive: {cores: 2, mode: spread}
  shared: {cores: 1}
  storage: {cores: 4}
