# Three copies of every file: on a blank disk of n1, and in directories of n2 and n3.
apiVersion: stowage.dev/v1alpha1
kind: StoragePool
metadata:
  name: shared
spec:
  type: Replica3
  bricks:
    - {node: n1, device: /dev/sdb}
    - {node: n2, path: /srv/shared}
    - {node: n3, path: /srv/shared}
  tls: true
  reclaimPolicy: Archive
  options:
    network.ping-timeout: "20"
  tolerations:
    - {key: storage, operator: Exists}
  resources:
    requests: {cpu: 250m, memory: 256Mi}
