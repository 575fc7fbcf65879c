package rook

import (
	"encoding/json"
	"maps"
)

// MaxClusterBytes is how large Stowage lets a CephCluster grow, apart from its status. etcd takes
// 1.5 MiB by default, and Rook cannot run a cluster whose status it has no room to write.
const MaxClusterBytes = 1 << 20

// Bytes is the size in which the cluster is stored, without its status.
func (c Cluster) Bytes() int {
	fields := maps.Clone(c.Object)
	delete(fields, "status")
	return storedBytes(fields)
}

// Growth is how many bytes AddDevices and Encrypt add to spec.storage.nodes at most, for a host that has this selection.
func (s Selection) Growth(host Host, devices []Device, encrypt bool) int {
	if len(devices) == 0 {
		return 0
	}
	growth := storedBytes(devices)
	if !s.ownDevices {
		growth += storedBytes(Scope{Name: host.Hostname, UseAllDevices: new(false), Devices: s.Devices}) + len(`,"devices":,`)
	}
	if encrypt && !s.Encrypted() {
		growth += storedBytes(Scope{Config: map[string]string{ConfigEncrypted: "true"}})
	}
	return growth
}

func storedBytes(value any) int {
	data, _ := json.Marshal(value) // plain data cannot fail
	return len(data)
}
