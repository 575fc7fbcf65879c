package v1alpha1

import "slices"

// Topology is how a node's CPUs are arranged. Sockets and cores are numbered
// as lscpu numbers them: from 0, in the order of their first online CPU.
type Topology struct {
	// Cores lists the physical cores that containers can run on, by their first CPU.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8192
	Cores []Core `json:"cores,omitempty"`
	// NUMANodes lists the NUMA nodes, also those without a CPU.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1024
	NUMANodes []NUMANode `json:"numaNodes,omitempty"`
	// Isolated lists the online CPUs that the kernel's scheduler leaves alone, such as 2-5,8.
	// +optional
	// +kubebuilder:validation:MaxLength=32768
	Isolated string `json:"isolated,omitempty"`
	// Offline lists the CPUs that are present but switched off.
	// +optional
	// +kubebuilder:validation:MaxLength=32768
	Offline string `json:"offline,omitempty"`
	// Withheld lists the online CPUs that lie outside the node's root cgroup, as on a node that is itself a container.
	// +optional
	// +kubebuilder:validation:MaxLength=32768
	Withheld string `json:"withheld,omitempty"`
	// Error says why the CPUs could not be read. The other fields are then empty.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Error string `json:"error,omitempty"`
}

// Core is one physical core.
type Core struct {
	// ID is unique on the node.
	// +required
	ID int32 `json:"id"`
	// Socket is the socket that holds the core.
	// +required
	Socket int32 `json:"socket"`
	// NUMANode is the core's NUMA node, where known.
	// +optional
	NUMANode *int32 `json:"numaNode,omitempty"`
	// CPUs are the core's threads, in rising order.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8192
	CPUs []int32 `json:"cpus"`
	// BaseFrequencyKHz is the lowest base frequency of its threads, where known. SST-BF raises it on some cores.
	// +optional
	BaseFrequencyKHz int64 `json:"baseFrequencyKHz,omitempty"`
	// EnergyPreference is that of its first thread, such as performance. SST-CP's tiers go by it.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	EnergyPreference string `json:"energyPreference,omitempty"`
}

// NUMANode is one NUMA node.
type NUMANode struct {
	// ID is the kernel's number for it.
	// +required
	ID int32 `json:"id"`
	// Distances has the firmware's distance to each entry of numaNodes, in their order, where known.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1024
	Distances []int32 `json:"distances,omitempty"`
}

// HardwareOverrides correct what the kernel says of a node, for firmware that gives no locality and for virtual machines.
type HardwareOverrides struct {
	// Sysroot is a folder on the node that holds a tree sys/devices/system. CPUs and NUMA nodes
	// are read from it in place of the real one. Disks are always read from the real one.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	// +kubebuilder:validation:XValidation:rule="self.startsWith('/')",message="sysroot must be an absolute path on the node"
	Sysroot string `json:"sysroot,omitempty"`
	// Disks gives some disks another NUMA node.
	// +optional
	// +listType=map
	// +listMapKey=diskID
	// +kubebuilder:validation:MaxItems=1024
	Disks []DiskOverride `json:"disks,omitempty"`
}

// DiskOverride gives one disk its NUMA node.
type DiskOverride struct {
	// DiskID is the disk's stable identity.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	DiskID string `json:"diskID"`
	// NUMANode replaces the kernel's answer.
	// +required
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1023
	NUMANode int32 `json:"numaNode"`
}

// NUMANodeOf returns the NUMA node that was given to a disk, or nil.
func (o HardwareOverrides) NUMANodeOf(diskID string) *int32 {
	for _, disk := range o.Disks {
		if disk.DiskID == diskID {
			return new(disk.NUMANode)
		}
	}
	return nil
}

// SetNUMANode gives a disk a NUMA node, or with nil takes that back.
func (o *HardwareOverrides) SetNUMANode(diskID string, node *int32) {
	at := slices.IndexFunc(o.Disks, func(disk DiskOverride) bool { return disk.DiskID == diskID })
	switch {
	case node != nil && at >= 0:
		o.Disks[at].NUMANode = *node
	case node != nil:
		o.Disks = append(o.Disks, DiskOverride{diskID, *node})
	case at >= 0:
		o.Disks = slices.Delete(o.Disks, at, at+1)
	}
}
