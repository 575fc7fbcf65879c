package v1alpha1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RefreshAnnotation asks a node's agent for a fresh look at its disks. The
// agent scans after it sees a new value, then copies it to status.refreshToken.
const RefreshAnnotation = "stowage.dev/refresh"

// StorageNode is one node's disks, and who has claimed them. It has the name of its Node.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=stowage
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Observed",type=date,JSONPath=`.status.observedAt`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type StorageNode struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is written by the operator and the CLI, never by the agent.
	// +optional
	Spec StorageNodeSpec `json:"spec,omitzero"`
	// Status is written by the node's agent, and its core keeper.
	// +optional
	Status StorageNodeStatus `json:"status,omitzero"`
}

// StorageNodeSpec records who may use the node's disks.
type StorageNodeSpec struct {
	// Claims has at most one entry for each disk.
	// +optional
	// +listType=map
	// +listMapKey=diskID
	// +kubebuilder:validation:MaxItems=1024
	Claims []Claim `json:"claims,omitempty"`
	// AwaitingDisk names the OSDRemovals that wait for a new disk on this node.
	// While there is one, drive groups take no further disk here.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=1024
	// +kubebuilder:validation:items:MaxLength=253
	AwaitingDisk []string `json:"awaitingDisk,omitempty"`
	// Lights records the lights that Stowage has switched on.
	// +optional
	// +listType=map
	// +listMapKey=diskID
	// +listMapKey=kind
	// +kubebuilder:validation:MaxItems=2048
	Lights []Light `json:"lights,omitempty"`
	// Overrides correct what the kernel says of the node. The status shows the result.
	// +optional
	Overrides HardwareOverrides `json:"overrides,omitzero"`
	// Cores is what the node's CoreLayout asks of it.
	// +optional
	Cores *CoreAssignment `json:"cores,omitempty"`
}

// LightKind is one of the two lights of a disk's bay.
// +kubebuilder:validation:Enum=ident;fault
type LightKind string

// The lights, under Ceph's names.
const (
	LightIdent LightKind = "ident"
	LightFault LightKind = "fault"
)

// Light is a light that is on.
type Light struct {
	// DiskID is the identity of the disk that was in the bay.
	// +required
	// +kubebuilder:validation:MaxLength=512
	DiskID string `json:"diskID"`
	// Kind says which light it is.
	// +required
	Kind LightKind `json:"kind"`
	// Slot finds the bay after the disk has been pulled.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Slot string `json:"slot,omitempty"`
}

// ClaimKind says what holds a claim.
// +kubebuilder:validation:Enum=DriveGroup;OSDRemoval;StoragePool;Held
type ClaimKind string

// The holders of claims.
const (
	ClaimDriveGroup  ClaimKind = "DriveGroup"
	ClaimOSDRemoval  ClaimKind = "OSDRemoval"
	ClaimStoragePool ClaimKind = "StoragePool"
	// ClaimHeld keeps a retired or wiped disk out of use until the user releases it.
	ClaimHeld ClaimKind = "Held"
)

// DiskRole is the part that a disk or volume plays for an OSD.
// +kubebuilder:validation:Enum=Data;DB;WAL
type DiskRole string

// The parts of an OSD.
const (
	RoleData DiskRole = "Data"
	RoleDB   DiskRole = "DB"
	RoleWAL  DiskRole = "WAL"
)

// Claim reserves one disk for one holder.
type Claim struct {
	// DiskID is the disk's stable identity.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	DiskID string `json:"diskID"`
	// Kind says what holds the disk.
	// +required
	Kind ClaimKind `json:"kind"`
	// Name is the holder's name. For a held disk it says what left it held.
	// +required
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// Role is what the holder uses the disk for.
	// +optional
	Role DiskRole `json:"role,omitempty"`
}

// StorageNodeStatus is what the agent last saw.
type StorageNodeStatus struct {
	// Disks lists every whole disk, sorted by kernel name.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1024
	Disks []Disk `json:"disks,omitempty"`
	// Topology is how the node's CPUs are arranged.
	// +optional
	Topology *Topology `json:"topology,omitempty"`
	// Agent is the agent's release, and what it finds on the node besides hardware.
	// +optional
	Agent *AgentStatus `json:"agent,omitempty"`
	// ObservedAt is the time of the scan that last changed this status.
	// +optional
	ObservedAt *metav1.Time `json:"observedAt,omitempty"`
	// RefreshToken is the value that the refresh annotation had before that scan began.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	RefreshToken string `json:"refreshToken,omitempty"`
	// Cores is written by the node's core keeper, while it has one.
	// +optional
	Cores *NodeCores `json:"cores,omitempty"`
}

// StorageNodeList is a list of StorageNodes.
// +kubebuilder:object:root=true
type StorageNodeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []StorageNode `json:"items"`
}

// Disk returns the one disk with this identity. An empty or duplicated identity matches nothing.
func (n *StorageNode) Disk(id string) (Disk, bool) {
	var found Disk
	matches := 0
	for _, disk := range n.Status.Disks {
		if id != "" && disk.ID == id {
			found = disk
			matches++
		}
	}
	if matches != 1 {
		return Disk{}, false
	}
	return found, true
}

// Claim returns the claim on a disk, if it has one.
func (n *StorageNode) Claim(diskID string) (Claim, bool) {
	for _, claim := range n.Spec.Claims {
		if claim.DiskID == diskID {
			return claim, true
		}
	}
	return Claim{}, false
}

// SetLight records that a light is on, or forgets it.
func (n *StorageNode) SetLight(light Light, on bool) {
	at := slices.IndexFunc(n.Spec.Lights, func(l Light) bool { return l.DiskID == light.DiskID && l.Kind == light.Kind })
	switch {
	case on && at < 0:
		n.Spec.Lights = append(n.Spec.Lights, light)
	case !on && at >= 0:
		n.Spec.Lights = slices.Delete(n.Spec.Lights, at, at+1)
	}
}
