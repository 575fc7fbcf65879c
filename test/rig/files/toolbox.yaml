# Where tests run Ceph's programs as its administrator. Stowage never uses it.
apiVersion: v1
kind: Pod
metadata: {name: toolbox, namespace: rook-ceph}
spec:
  terminationGracePeriodSeconds: 0
  # Suites kill the other nodes.
  nodeName: n1
  containers:
    - name: toolbox
      image: localhost/ceph:v18.2.7
      command: [sleep, infinity]
      env:
        - name: MONS
          valueFrom: {secretKeyRef: {name: rook-ceph-config, key: mon_host}}
        - {name: CEPH_CONF, value: /dev/null}
        - {name: CEPH_ARGS, value: --mon-host=$(MONS) --keyring=/keys/keyring}
      volumeMounts: [{name: keys, mountPath: /keys}]
  volumes: [{name: keys, secret: {secretName: rook-ceph-admin-keyring}}]
