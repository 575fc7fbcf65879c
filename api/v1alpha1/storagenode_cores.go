package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// CorePoolName names a pool of cores.
// +kubebuilder:validation:Enum=exclusive;shared;infra;exclusive-non-isolcpus;storage
type CorePoolName string

// The pools. All but the last have CMK's names.
const (
	CorePoolExclusive            CorePoolName = "exclusive"
	CorePoolShared               CorePoolName = "shared"
	CorePoolInfra                CorePoolName = "infra"
	CorePoolExclusiveNonIsolcpus CorePoolName = "exclusive-non-isolcpus"
	CorePoolStorage              CorePoolName = "storage"
)

// CoreAssignment is a CoreLayout worked out for one node.
type CoreAssignment struct {
	// Layout is the CoreLayout's name.
	// +required
	// +kubebuilder:validation:MaxLength=63
	Layout string `json:"layout"`
	// Pools has the pools that are not empty.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=5
	Pools []CorePool `json:"pools,omitempty"`
	// CMK is the layout's.
	// +optional
	CMK *CMKCompatibility `json:"cmk,omitempty"`
	// CephNamespaces have a CephCluster. Only there does a pod count as an OSD.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=63
	CephNamespaces []string `json:"cephNamespaces,omitempty"`
	// Release asks the node to give every container all CPUs back.
	// +optional
	Release bool `json:"release,omitempty"`
}

// CorePool is the cores of one pool.
type CorePool struct {
	// Name says which pool it is.
	// +required
	Name CorePoolName `json:"name"`
	// Cores are whole cores.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8192
	Cores []PoolCore `json:"cores"`
}

// PoolCore is one physical core.
type PoolCore struct {
	// CPUs lists its threads, in the kernel's format. This is also its device id with the kubelet.
	// +required
	// +kubebuilder:validation:MaxLength=63
	CPUs string `json:"cpus"`
	// Socket is the socket that it is in.
	// +required
	Socket int32 `json:"socket"`
	// NUMANode is absent if the kernel names none.
	// +optional
	NUMANode *int32 `json:"numaNode,omitempty"`
}

// Cores returns a pool's cores. A nil assignment has none.
func (a *CoreAssignment) Cores(name CorePoolName) []PoolCore {
	if a == nil {
		return nil
	}
	for _, pool := range a.Pools {
		if pool.Name == name {
			return pool.Cores
		}
	}
	return nil
}

// CoreState is how far a layout has come on a node.
// +kubebuilder:validation:Enum=InForce;Pending;Held;Blocked;DoesNotFit;Conflict;Releasing;Released
type CoreState string

// The states. In Held, DoesNotFit and Conflict the node keeps the pools that it had.
const (
	// CoresInForce has every container where the layout wants it.
	CoresInForce CoreState = "InForce"
	// CoresPending waits for the node's agent or keeper.
	CoresPending CoreState = "Pending"
	// CoresHeld waits for a container to give up a core that the change would move.
	CoresHeld CoreState = "Held"
	// CoresBlocked has a runtime or a kubelet that must be set up differently.
	CoresBlocked CoreState = "Blocked"
	// CoresDoNotFit lacks the cores that the layout asks for.
	CoresDoNotFit CoreState = "DoesNotFit"
	// CoresConflict is selected by more than one layout.
	CoresConflict CoreState = "Conflict"
	// CoresReleasing is giving every container all CPUs back, and CoresReleased has done so.
	CoresReleasing CoreState = "Releasing"
	CoresReleased  CoreState = "Released"
)

// NodeCores is what a node's keeper reports.
type NodeCores struct {
	// Observed is a digest of the spec.cores that State speaks of.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Observed string `json:"observed,omitempty"`
	// State is how far the node has come.
	// +required
	State CoreState `json:"state"`
	// Message says what a node that is not InForce waits for, and the fix.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	Message string `json:"message,omitempty"`
	// Runtime is the container runtime's name and version.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	Runtime string `json:"runtime,omitempty"`
	// InForce is the assignment that containers are placed by.
	// +optional
	InForce *CoreAssignment `json:"inForce,omitempty"`
	// Holders are the containers that have exclusive cores.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8192
	Holders []CoreHolder `json:"holders,omitempty"`
	// Daemons are the running OSDs and bricks.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1024
	Daemons []PinnedDaemon `json:"daemons,omitempty"`
	// Drift counts containers that were found on the wrong CPUs.
	// +optional
	Drift CoreDrift `json:"drift,omitzero"`
	// Problems do not keep the layout from working.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Problems []CoreProblem `json:"problems,omitempty"`
}

// ContainerName names a container of a pod.
type ContainerName struct {
	// Namespace is the pod's.
	// +required
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace"`
	// Pod is the pod's name.
	// +required
	// +kubebuilder:validation:MaxLength=253
	Pod string `json:"pod"`
	// Container is the name within the pod.
	// +required
	// +kubebuilder:validation:MaxLength=63
	Container string `json:"container"`
}

// Path is namespace/pod/container.
func (n ContainerName) Path() string { return n.Namespace + "/" + n.Pod + "/" + n.Container }

// CoreHolder is a container and its cores of one exclusive pool.
type CoreHolder struct {
	ContainerName `json:",inline"`

	// Pool is where the cores come from.
	// +required
	Pool CorePoolName `json:"pool"`
	// CPUs lists their threads, in the kernel's format.
	// +required
	// +kubebuilder:validation:MaxLength=32768
	CPUs string `json:"cpus"`
}

// PinnedDaemon is an OSD or a brick, and where it runs.
type PinnedDaemon struct {
	ContainerName `json:",inline"`

	// Name is such as osd.3, or a brick's pod's.
	// +required
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// Disks has the kernel names of the whole disks under its data.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=64
	Disks []string `json:"disks,omitempty"`
	// NUMANode is that of the disks. It is absent if unknown, or if they have several.
	// +optional
	NUMANode *int32 `json:"numaNode,omitempty"`
	// CPUs lists where it may run, in the kernel's format.
	// +required
	// +kubebuilder:validation:MaxLength=32768
	CPUs string `json:"cpus"`
	// Local is true if all those CPUs are in the disks' NUMA node.
	// +required
	Local bool `json:"local"`
	// Message says why it is not local.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	Message string `json:"message,omitempty"`
}

// CoreDrift counts since the node got its layout.
type CoreDrift struct {
	// Found counts the times that a container was found on the wrong CPUs.
	// +optional
	Found int64 `json:"found,omitempty"`
	// Repaired counts those after which the kernel showed the right ones.
	// +optional
	Repaired int64 `json:"repaired,omitempty"`
	// Last describes the latest.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	Last string `json:"last,omitempty"`
	// LastAt is when it was found.
	// +optional
	LastAt *metav1.Time `json:"lastAt,omitempty"`
}

// CoreProblem is something that a person should put right.
type CoreProblem struct {
	// Reason is one word for the kind of problem.
	// +required
	// +kubebuilder:validation:MaxLength=64
	Reason string `json:"reason"`
	// Message says what is wrong, and the fix.
	// +required
	// +kubebuilder:validation:MaxLength=2048
	Message string `json:"message"`
}
