#!/bin/bash
# The control plane. When one of its programs ends, so does the machine, and the lab counts as crashed.
set -eu
address=$1
kubeconfig=/lab/etc/admin.kubeconfig
# These programs share the processors with the tests, and have more memory than time to spare.
export GOGC=200
start() { "${@:2}" >"/var/log/$1.log" 2>&1 & }
# pausable outlasts its program's death while /run/outage exists, and starts it again afterwards.
pausable() {
  while :; do
    "$@" &
    echo $! >/run/apiserver.pid
    wait $! || :
    [ -e /run/outage ] || return 1
    rm /run/apiserver.pid
    while [ -e /run/outage ]; do sleep 0.2; done
  done
}

start forward /lab/bin/forward "$address:6443"
exec 3<&-
start etcd etcd --data-dir /var/lib/etcd --unsafe-no-fsync --heartbeat-interval 1000 --election-timeout 5000 --log-level warn \
  --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379 --listen-peer-urls http://127.0.0.1:2380
start apiserver pausable /lab/bin/kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address "$address" \
  --tls-cert-file /lab/etc/tls.crt --tls-private-key-file /lab/etc/tls.key --token-auth-file /lab/etc/tokens.csv \
  --authorization-mode Node,RBAC --enable-admission-plugins NodeRestriction,OwnerReferencesPermissionEnforcement \
  --service-account-key-file /lab/etc/tls.key --service-account-signing-key-file /lab/etc/tls.key \
  --service-account-issuer https://kubernetes.default.svc --service-cluster-ip-range 10.96.0.0/16 \
  --allow-privileged --kubelet-preferred-address-types InternalIP
until /lab/bin/kubectl --kubeconfig $kubeconfig get --raw /readyz >/dev/null 2>&1; do
  [ "$(jobs -rp | wc -l)" = 3 ]
  sleep 1
done
start controller-manager /lab/bin/kube-controller-manager --kubeconfig $kubeconfig --leader-elect=false --secure-port 0 \
  --service-account-private-key-file /lab/etc/tls.key --root-ca-file /lab/etc/tls.crt --node-monitor-grace-period 40s
start scheduler /lab/bin/kube-scheduler --kubeconfig $kubeconfig --leader-elect=false --secure-port 0
start coredns /lab/bin/coredns -conf /lab/etc/Corefile
wait -n
