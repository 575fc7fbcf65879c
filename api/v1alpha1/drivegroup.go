package v1alpha1

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The reasons of a DriveGroup's conditions.
const (
	// DriveGroupOSDsRunning (Ready) says that every disk taken has its OSDs running.
	DriveGroupOSDsRunning = "OSDsRunning"
	// DriveGroupPaused (Ready) says that the group is unmanaged, and takes no disk.
	DriveGroupPaused = "Paused"

	// DriveGroupAwaitingAgent (Reconciling) waits for a node's agent to look at its disks.
	DriveGroupAwaitingAgent = "AwaitingAgent"
	// DriveGroupAwaitingPatch (Reconciling) waits for status.patch to reach the CephCluster.
	DriveGroupAwaitingPatch = "AwaitingPatch"
	// DriveGroupAwaitingOSDs (Reconciling) waits for Rook to prepare disks and start their OSDs.
	DriveGroupAwaitingOSDs = "AwaitingOSDs"

	// DriveGroupInvalid (Stalled) says that the spec cannot be carried out anywhere.
	DriveGroupInvalid = "InvalidSpec"
	// DriveGroupNoCluster (Stalled) says that the namespace has no CephCluster.
	DriveGroupNoCluster = "NoCluster"
	// DriveGroupRookSelects (Stalled) says that Rook picks nodes or disks by a rule. status.patch replaces it by lists.
	DriveGroupRookSelects = "RookSelectsByRule"
	// DriveGroupConflict (Stalled) says that a node's settings in the CephCluster contradict the group's.
	DriveGroupConflict = "ConflictingSettings"
	// DriveGroupDiskUnusable (Stalled) says that a disk named by path cannot be taken.
	DriveGroupDiskUnusable = "DiskUnusable"
	// DriveGroupPrepareFailed (Stalled) says that Rook's prepare Job failed.
	DriveGroupPrepareFailed = "PrepareFailed"
	// DriveGroupTooLarge (Stalled) says that the CephCluster has no room to list the group's new disks.
	DriveGroupTooLarge = "ClusterTooLarge"
)

// DriveGroup is a Ceph drive group that stays in force: new matching disks become OSDs.
// Deleting it removes no OSD.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=stowage
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Running",type=integer,JSONPath=`.status.runningOSDs`
// +kubebuilder:printcolumn:name="Wanted",type=integer,JSONPath=`.status.wantedOSDs`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type DriveGroup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec DriveGroupSpec `json:"spec"`
	// +optional
	Status DriveGroupStatus `json:"status,omitzero"`
}

// ServiceID is the X of the group's service name, osd.X.
func (g *DriveGroup) ServiceID() string { return cmp.Or(g.Spec.ServiceID, g.Name) }

// DriveGroupSpec says which disks become OSDs. A change affects only disks not yet given to Rook.
// +kubebuilder:validation:XValidation:rule="!has(self.dbDevices) || !has(self.dbDevices.all) || !self.dbDevices.all",message="all is only for dataDevices"
// +kubebuilder:validation:XValidation:rule="!has(self.blockDBSize) || has(self.dbDevices)",message="blockDBSize needs dbDevices"
type DriveGroupSpec struct {
	// ClusterNamespace is the namespace of the CephCluster.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="clusterNamespace cannot change; make another DriveGroup"
	ClusterNamespace string `json:"clusterNamespace"`
	// ServiceID is Ceph's service_id, where it differs from the object's name.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-zA-Z0-9_.-]+$`
	ServiceID string `json:"serviceID,omitempty"`
	// Placement selects the hosts.
	// +required
	Placement HostSelector `json:"placement"`
	// DataDevices selects the disks that become OSDs.
	// +required
	DataDevices DeviceSelector `json:"dataDevices"`
	// DBDevices selects the disks that those OSDs share for their DBs.
	// +optional
	DBDevices *DeviceSelector `json:"dbDevices,omitempty"`
	// FilterLogic joins the filters within each selector. The default is AND.
	// +optional
	// +kubebuilder:validation:Enum=AND;OR
	FilterLogic string `json:"filterLogic,omitempty"`
	// Encrypted puts the OSDs under dm-crypt. Rook sets this for a whole node.
	// +optional
	Encrypted bool `json:"encrypted,omitempty"`
	// OSDsPerDevice splits each data disk. The default is 1.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=256
	OSDsPerDevice int32 `json:"osdsPerDevice,omitempty"`
	// BlockDBSize is the size of each DB, in bytes or such as 64G. By default the first OSDs divide a DB disk among them.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	BlockDBSize string `json:"blockDBSize,omitempty"`
	// CrushDeviceClass overrides the class that Rook detects.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-zA-Z0-9][a-zA-Z0-9_.-]*$`
	CrushDeviceClass string `json:"crushDeviceClass,omitempty"`
	// Unmanaged pauses the group: it takes no further disk.
	// +optional
	Unmanaged bool `json:"unmanaged,omitempty"`
	// Once makes the operator set unmanaged as soon as the group's OSDs run.
	// +optional
	Once bool `json:"once,omitempty"`
}

// HostSelector selects hosts by name, or by label and pattern.
// +kubebuilder:validation:XValidation:rule="has(self.hosts) != (has(self.label) || has(self.hostPattern) || has(self.hostRegex))",message="give hosts, or else a label, a pattern or both"
// +kubebuilder:validation:XValidation:rule="!has(self.hostPattern) || !has(self.hostRegex)",message="give hostPattern or hostRegex, not both"
type HostSelector struct {
	// Hosts are names of Nodes.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=5000
	// +kubebuilder:validation:items:MaxLength=253
	Hosts []string `json:"hosts,omitempty"`
	// Label is a host label: L selects the Nodes labelled ceph-label/L.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Label string `json:"label,omitempty"`
	// HostPattern is a glob over the names of Nodes.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	HostPattern string `json:"hostPattern,omitempty"`
	// HostRegex is a regular expression over them, anchored at its start.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	HostRegex string `json:"hostRegex,omitempty"`
}

// DeviceSelector selects disks by path, by filters, or all of them.
// +kubebuilder:validation:XValidation:rule="[has(self.paths), has(self.all) && self.all, has(self.model) || has(self.vendor) || has(self.size) || has(self.rotational)].filter(x, x).size() == 1",message="give exactly one of paths, all, and filters (model, vendor, size, rotational)"
type DeviceSelector struct {
	// Paths name disks outright. They must still be available.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=1024
	Paths []DevicePath `json:"paths,omitempty"`
	// All selects every available disk.
	// +optional
	All bool `json:"all,omitempty"`
	// Model is a case-sensitive part of the disk's model.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Model string `json:"model,omitempty"`
	// Vendor is a case-sensitive part of the disk's vendor.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Vendor string `json:"vendor,omitempty"`
	// Size is LOW:HIGH, LOW:, :HIGH or EXACT, compared with the size that `device ls` prints.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=96
	Size string `json:"size,omitempty"`
	// Rotational selects spinning disks if true, and the others if false.
	// +optional
	Rotational *bool `json:"rotational,omitempty"`
	// Limit caps the disks that the group holds on each host. It does not apply to paths.
	// +optional
	// +kubebuilder:validation:Minimum=1
	Limit int32 `json:"limit,omitempty"`
}

// DevicePath is a disk named outright.
type DevicePath struct {
	// Path is a device file, a link under /dev/disk, or a disk's identity.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Path string `json:"path"`
	// CrushDeviceClass overrides the group's.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-zA-Z0-9][a-zA-Z0-9_.-]*$`
	CrushDeviceClass string `json:"crushDeviceClass,omitempty"`
}

// DriveGroupStatus is how far the group has come.
type DriveGroupStatus struct {
	// Conditions are Ready, Reconciling and Stalled.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=8
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// WantedOSDs counts the OSDs of the disks that the group has taken.
	// +optional
	WantedOSDs int32 `json:"wantedOSDs"`
	// RunningOSDs counts those whose pod is ready.
	// +optional
	RunningOSDs int32 `json:"runningOSDs"`
	// Hosts are those that match, and those where the group still has disks, sorted by name.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=5000
	Hosts []DriveGroupHost `json:"hosts,omitempty"`
	// Patch is a merge patch, in YAML, that the CephCluster needs and that Stowage will not apply itself.
	// +optional
	// +kubebuilder:validation:MaxLength=1572864
	Patch string `json:"patch,omitempty"`
}

// DriveGroupHost is the group's state on one host.
type DriveGroupHost struct {
	// Name is the Node's name.
	// +required
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// OSDs are the numbers of the group's OSDs here.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=4096
	OSDs []int32 `json:"osds,omitempty"`
	// Message says what the host waits for, or why it gives no disk.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message,omitempty"`
	// Handover is a digest of the disks last written to the CephCluster, kept
	// until their OSDs run. It shows when another writer has undone that write.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Handover string `json:"handover,omitempty"`
	// PathsFilled is the last generation in which the group held every disk that it names here.
	// After that, a kernel name such as /dev/sdb takes no other disk that comes to bear it.
	// +optional
	PathsFilled int64 `json:"pathsFilled,omitempty"`
}

// DriveGroupList is a list of DriveGroups.
// +kubebuilder:object:root=true
type DriveGroupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []DriveGroup `json:"items"`
}
