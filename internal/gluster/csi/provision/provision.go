// Package provision ties the controller service to Kubernetes, as CSI's sidecars
// would: it makes, enlarges and deletes the PersistentVolumes of claims.
package provision

import "path"

// LeaseName is the lease that elects the one working provisioner.
const LeaseName = "stowage-provisioner"

// RunDir is the provisioner's folder in its pod.
const RunDir = "/run/stowage"

// MountPoint is where a provisioner with this folder mounts a pool.
func MountPoint(runDir, pool string) string { return path.Join(runDir, "pools", pool, "mount") }
