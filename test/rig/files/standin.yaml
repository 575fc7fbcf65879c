apiVersion: v1
kind: Namespace
metadata: {name: rook-ceph}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: rook-ceph-operator-config, namespace: rook-ceph}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: rook-ceph-system, namespace: rook-ceph}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: rook-standin}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: rook-ceph-system, namespace: rook-ceph}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rook-ceph-operator
  namespace: rook-ceph
  labels: {operator: rook}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: rook-ceph-operator}
  template:
    metadata:
      labels: {app: rook-ceph-operator}
    spec:
      serviceAccountName: rook-ceph-system
      terminationGracePeriodSeconds: 1
      containers:
        - name: rook-ceph-operator
          image: localhost/rook-standin:1
          command: [rookstandin, operator, v1.18.11]
