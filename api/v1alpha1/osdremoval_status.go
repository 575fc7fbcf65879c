package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// OSDRemovalStatus is the removal's memory: all that it needs to go on after a restart, or to undo itself.
type OSDRemovalStatus struct {
	// Step is the step that is being worked on. The conditions say what blocks it.
	// +optional
	Step RemovalStep `json:"step,omitempty"`
	// StepSince is when that step began.
	// +optional
	StepSince *metav1.Time `json:"stepSince,omitempty"`
	// OSD is the OSD as it was before anything was changed.
	// +optional
	OSD *OSDRecord `json:"osd,omitempty"`
	// Drain is the progress of moving the data away.
	// +optional
	Drain *DrainProgress `json:"drain,omitempty"`
	// DestroyedAt is when the OSD was destroyed. From then on there is no way back.
	// +optional
	DestroyedAt *metav1.Time `json:"destroyedAt,omitempty"`
	// Wiped lists the parts of the OSD that have been wiped.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=3
	Wiped []DiskRole `json:"wiped,omitempty"`
	// Replacement is what takes the OSD's place.
	// +optional
	Replacement *Replacement `json:"replacement,omitempty"`
	// Light is what became of lighting the disk to pull: on, off, or why it failed.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	Light string `json:"light,omitempty"`
	// Notes are things that the removal left for a person to do or to know.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=8192
	Notes []string `json:"notes,omitempty"`
	// Conditions are Ready, Reconciling and Stalled.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=8
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// OSDRecord is an OSD's identity and state.
type OSDRecord struct {
	// ClusterFSID is the identity of the Ceph cluster.
	// +required
	// +kubebuilder:validation:MaxLength=64
	ClusterFSID string `json:"clusterFSID"`
	// Node is the Node that the OSD ran on.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Node string `json:"node,omitempty"`
	// Hostname is Rook's name for that Node.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Hostname string `json:"hostname,omitempty"`
	// FailureDomain is the CRUSH bucket whose OSDs may drain together with this one.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	FailureDomain string `json:"failureDomain,omitempty"`
	// DeviceClass is the CRUSH class.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	DeviceClass string `json:"deviceClass,omitempty"`
	// CrushWeight is in Ceph's own exact form: 65536 is a weight of 1.
	// +optional
	CrushWeight int64 `json:"crushWeight,omitempty"`
	// In is false if the OSD was marked out already.
	// +optional
	In bool `json:"in,omitempty"`
	// Encrypted is true under dm-crypt.
	// +optional
	Encrypted bool `json:"encrypted,omitempty"`
	// LVM is false for ceph-volume's raw mode.
	// +optional
	LVM bool `json:"lvm,omitempty"`
	// BlockPath is the OSD's device as Rook knew it.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	BlockPath string `json:"blockPath,omitempty"`
	// Deployment is absent if the OSD had none.
	// +optional
	Deployment *DeploymentRecord `json:"deployment,omitempty"`
	// Volumes are the OSD's data, DB and WAL.
	// +optional
	// +listType=map
	// +listMapKey=role
	// +kubebuilder:validation:MaxItems=3
	Volumes []VolumeRecord `json:"volumes,omitempty"`
	// Claims are the PersistentVolumeClaims of an OSD that has no host disk.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=8
	Claims []ClaimRecord `json:"claims,omitempty"`
	// DriveGroup is the group that had claimed the data disk. It gets the new one.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	DriveGroup string `json:"driveGroup,omitempty"`
	// DeviceConfig is the config of the data disk's entry in the CephCluster. The new disk gets it.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	DeviceConfig map[string]string `json:"deviceConfig,omitempty"`
	// KnownDisks are the identities of the host's disks at the start. A replacement is not among them.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1024
	// +kubebuilder:validation:items:MaxLength=512
	KnownDisks []string `json:"knownDisks,omitempty"`
}

// DeploymentRecord is what stopping a removal puts back.
type DeploymentRecord struct {
	// Replicas is the number that the Deployment wanted.
	// +required
	Replicas int32 `json:"replicas"`
	// Fenced is true if someone had set Rook's do-not-reconcile label already.
	// +optional
	Fenced bool `json:"fenced,omitempty"`
}

// ClaimRecord identifies a PersistentVolumeClaim.
type ClaimRecord struct {
	// Name is the claim's name.
	// +required
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// UID tells the claim from a later one of that name.
	// +required
	// +kubebuilder:validation:MaxLength=64
	UID string `json:"uid"`
}

// VolumeRecord is where one part of an OSD was.
type VolumeRecord struct {
	// Role is the part.
	// +required
	Role DiskRole `json:"role"`
	// DiskID is the disk's identity, empty if the disk could no longer be found.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	DiskID string `json:"diskID,omitempty"`
	// Device is the disk's kernel name.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Device string `json:"device,omitempty"`
	// Links are the disk's names under /dev/disk.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=512
	Links []string `json:"links,omitempty"`
	// Serial is the number on the disk's label.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Serial string `json:"serial,omitempty"`
	// Slot is the bay that holds the disk.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Slot string `json:"slot,omitempty"`
	// Rotational is true for a spinning disk.
	// +optional
	Rotational bool `json:"rotational,omitempty"`
	// SizeBytes is the size of the OSD's volume, which may be a part of the disk.
	// +optional
	SizeBytes int64 `json:"sizeBytes,omitempty"`
	// Dead is true if the volume could not be read or found.
	// +optional
	Dead bool `json:"dead,omitempty"`
	// Label is what the disk last said of the volume, if that is known.
	// +optional
	Label *OSDVolume `json:"label,omitempty"`
	// Neighbours are the other OSDs on that disk.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	Neighbours []int32 `json:"neighbours,omitempty"`
}

// DrainProgress counts the PGs that still depend on the OSD.
type DrainProgress struct {
	// StartedAt is when the drain began.
	// +required
	StartedAt metav1.Time `json:"startedAt"`
	// DoneAt is when Ceph first called the OSD safe to destroy.
	// +optional
	DoneAt *metav1.Time `json:"doneAt,omitempty"`
	// PGs is the most that were ever left.
	// +required
	PGs int32 `json:"pgs"`
	// PGsLeft is the number that are left now.
	// +required
	PGsLeft int32 `json:"pgsLeft"`
}

// Replacement is the new OSD.
type Replacement struct {
	// DataDiskID is the identity of its data disk.
	// +required
	// +kubebuilder:validation:MaxLength=512
	DataDiskID string `json:"dataDiskID"`
	// DBDiskID is the identity of its DB disk, if that is new.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	DBDiskID string `json:"dbDiskID,omitempty"`
	// UUID is its identity, once it has been prepared.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	UUID string `json:"uuid,omitempty"`
}

// Volume returns one part of the OSD, if it has that part.
func (r *OSDRecord) Volume(role DiskRole) (VolumeRecord, bool) {
	for _, volume := range r.Volumes {
		if volume.Role == role {
			return volume, true
		}
	}
	return VolumeRecord{}, false
}
