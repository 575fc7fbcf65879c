# Each value is a flag of `stowage install`. The release's namespace is Stowage's own.

image:
  # Where both are empty, the image is the one that was released with this chart.
  repository: ""
  tag: ""
  pullPolicy: IfNotPresent

# Names of Secrets in the release's namespace.
imagePullSecrets: []

# The chart makes these accounts. No two roles may share one.
serviceAccounts:
  operator: stowage-operator
  agent: stowage-agent
  task: stowage-task
  provisioner: stowage-provisioner
  nodePlugin: stowage-node-plugin
  keeper: stowage-core-keeper

# The kubelet's folder on the nodes.
kubeletDir: /var/lib/kubelet

# debug, info, warn or error.
logLevel: info

# Kinds of device that may be used as disks only if named here, such as loop and usb.
allowDevices: []
