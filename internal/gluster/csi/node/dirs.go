// Package node is CSI's node service. It mounts no pool itself: it hands pods
// parts of the mount that each pool's holder keeps, so it can restart at any time.
package node

import (
	"path"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// Dirs are the driver's places below a kubelet's folder, which every pod of the driver mounts at the host's path.
type Dirs struct{ Kubelet string }

func (d Dirs) plugin() string { return path.Join(d.Kubelet, "plugins", v1alpha1.PoolDriver) }

// Socket serves CSI.
func (d Dirs) Socket() string { return path.Join(d.plugin(), "csi.sock") }

// RegistrationSocket is how the kubelet finds the driver.
func (d Dirs) RegistrationSocket() string {
	return path.Join(d.Kubelet, "plugins_registry", v1alpha1.PoolDriver+"-reg.sock")
}

// State has a file for each volume in use on the node.
func (d Dirs) State() string { return path.Join(d.plugin(), "state") }

// Pool holds a pool's mount point. Unlike the mount point, it can be looked at while the client is dead.
func (d Dirs) Pool(name string) string { return path.Join(d.plugin(), "pools", name) }

// PoolMount is where a pool's holder mounts it.
func (d Dirs) PoolMount(name string) string { return path.Join(d.Pool(name), "mount") }
