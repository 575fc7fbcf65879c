#!/bin/bash
# A node. Its programs are started again when they end, as a service manager would.
set -eu
address=$1
keep() { while :; do "${@:2}" >>"/var/log/$1.log" 2>&1 || sleep 1; done & }

mount --make-rshared /
mkdir -p /run/udev/data /run/lock /var/tmp
ln -sfn /run /var/run

# The kubelet insists on three host-wide sysctls. Show it plain files instead of changing the host.
for pair in kernel/panic=10 kernel/panic_on_oops=1 vm/overcommit_memory=1; do
  file=$(mktemp -p /run)
  echo "${pair#*=}" >"$file"
  mount --bind "$file" "/proc/sys/${pair%=*}"
done

# Under cgroup v2, only a group with no process of its own can give controllers to its children.
if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
  mkdir -p /sys/fs/cgroup/init
  for pid in $(</sys/fs/cgroup/cgroup.procs); do echo "$pid" >/sys/fs/cgroup/init/cgroup.procs || :; done
  sed 's/\S\+/+&/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control
fi

keep containerd containerd --config /lab/etc/containerd.toml
keep kube-proxy /lab/bin/kube-proxy --kubeconfig /lab/etc/proxy.kubeconfig --proxy-mode nftables --oom-score-adj 0 \
  --conntrack-max-per-core 0 --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0
keep kubelet /lab/bin/kubelet --kubeconfig /lab/etc/kubelet.kubeconfig --config /lab/etc/kubelet.yaml \
  --node-ip "$address" --housekeeping-interval 1m
wait
