apiVersion: v2
name: stowage
description: Disks, Ceph OSDs, Gluster pools and exclusive cores for bare-metal Kubernetes
type: application
kubeVersion: ">=1.30.0-0"
# `make dist` writes a release's own versions and repository into its copy.
version: 0.0.0-dev
appVersion: dev
annotations:
  stowage.dev/repository: stowage
