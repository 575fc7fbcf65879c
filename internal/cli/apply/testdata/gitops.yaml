apiVersion: ceph.rook.io/v1
kind: CephCluster
metadata:
  labels:
    kustomize.toolkit.fluxcd.io/name: storage
  name: ceph
  namespace: rook-ceph
spec:
  dataDirHostPath: /var/lib/rook
  mgr:
    count: 2
  mon:
    count: 3
