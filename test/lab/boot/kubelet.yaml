apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
featureGates:
  KubeletInUserNamespace: true # Carry on when sysctls and OOM scores cannot be set.
  KubeletCrashLoopBackOffMax: true
# A container that tests have killed a few times would otherwise wait for five minutes.
crashLoopBackOff: {maxContainerRestartPeriod: 5s}
failSwapOn: false
clusterDomain: cluster.local
clusterDNS: [10.99.0.1]
resolvConf: ""
# Images cannot be pulled again, and the host's disk is not the kubelet's to manage.
evictionHard: {nodefs.available: 0%, imagefs.available: 0%}
imageGCHighThresholdPercent: 100
localStorageCapacityIsolation: false
