package layout

import (
	"fmt"
	"slices"

	"k8s.io/utils/cpuset"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware"
)

// ForDisk returns the CPUs for a storage daemon whose disks are on these NUMA nodes: the
// nearest of the storage pool, or of infra if that is empty. It says why, unless they are local.
func ForDisk(assignment *v1alpha1.CoreAssignment, topology v1alpha1.Topology, nodes []int32) (cpus cpuset.CPUSet, why string) {
	name := v1alpha1.CorePoolStorage
	if len(assignment.Cores(name)) == 0 {
		name = v1alpha1.CorePoolInfra
	}
	cores, why := nearest(name, assignment.Cores(name), topology.NUMANodes, nodes)
	cpus = CPUs(cores...)
	// Infra may have partly isolated cores, on whose isolated threads a daemon's work would be stranded.
	if balanced := cpus.Difference(hardware.CPUsIn(topology.Isolated)); !balanced.IsEmpty() {
		cpus = balanced
	}
	return cpus, why
}

func nearest(name v1alpha1.CorePoolName, pool []v1alpha1.PoolCore, machine []v1alpha1.NUMANode, nodes []int32) ([]v1alpha1.PoolCore, string) {
	on := func(node int32) []v1alpha1.PoolCore {
		return slices.DeleteFunc(slices.Clone(pool), func(c v1alpha1.PoolCore) bool { return c.NUMANode == nil || *c.NUMANode != node })
	}
	switch {
	case len(nodes) == 0 && len(machine) <= 1:
		return pool, ""
	case len(nodes) == 0:
		return pool, fmt.Sprintf("its disk's NUMA node is unknown, so it has the whole %s pool; `stowage device locality` sets one", name)
	case len(nodes) > 1:
		return pool, fmt.Sprintf("its disks are on NUMA nodes %v, so it has the whole %s pool", nodes, name)
	}
	if local := on(nodes[0]); len(local) > 0 {
		return local, ""
	}
	lack := fmt.Sprintf("the %s pool has no core on its disk's NUMA node %d", name, nodes[0])
	at := slices.IndexFunc(machine, func(n v1alpha1.NUMANode) bool { return n.ID == nodes[0] })
	if at < 0 || len(machine[at].Distances) != len(machine) {
		return pool, lack + ", so it has the whole pool"
	}
	for _, distance := range slices.Compact(slices.Sorted(slices.Values(machine[at].Distances))) {
		var near []v1alpha1.PoolCore
		for i, node := range machine {
			if machine[at].Distances[i] == distance {
				near = append(near, on(node.ID)...)
			}
		}
		if len(near) > 0 {
			return near, lack + ", so it has the nearest"
		}
	}
	return pool, lack + ", so it has the whole pool"
}
