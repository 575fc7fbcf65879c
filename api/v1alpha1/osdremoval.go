package v1alpha1

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// OSDRemoval removes or replaces one OSD. Its name follows from the OSD, so an OSD has at most one.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=stowage
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="self.metadata.name == 'osd-%d-%s'.format([self.spec.osdID, self.spec.osdUUID.substring(0, 8)])",message="the name must be osd-<osdID>-<first 8 characters of osdUUID>"
// +kubebuilder:printcolumn:name="Action",type=string,JSONPath=`.spec.action`
// +kubebuilder:printcolumn:name="Host",type=string,JSONPath=`.status.osd.node`
// +kubebuilder:printcolumn:name="Step",type=string,JSONPath=`.status.step`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type OSDRemoval struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec OSDRemovalSpec `json:"spec"`
	// +optional
	Status OSDRemovalStatus `json:"status,omitzero"`
}

// OSDRemovalName is the one name that the removal of an OSD can have.
func OSDRemovalName(id int32, uuid string) string { return fmt.Sprintf("osd-%d-%.8s", id, uuid) }

// RemovalAction says what becomes of the OSD's id.
// +kubebuilder:validation:Enum=Remove;Replace
type RemovalAction string

// The actions.
const (
	// ActionRemove frees the id.
	ActionRemove RemovalAction = "Remove"
	// ActionReplace brings a new disk up under the id.
	ActionReplace RemovalAction = "Replace"
)

// OSDRemovalSpec is the intent.
// +kubebuilder:validation:XValidation:rule="self.action == 'Replace' || !(has(self.with) || has(self.withDB))",message="with and withDB need the action Replace"
type OSDRemovalSpec struct {
	// ClusterNamespace is the namespace of the CephCluster.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="clusterNamespace cannot change"
	ClusterNamespace string `json:"clusterNamespace"`
	// OSDID is the OSD's number.
	// +required
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="osdID cannot change"
	OSDID int32 `json:"osdID"`
	// OSDUUID is the OSD's identity. Ceph reuses numbers, so an OSD with another uuid is never touched.
	// +required
	// +kubebuilder:validation:MaxLength=36
	// +kubebuilder:validation:Pattern=`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="osdUUID cannot change"
	// +kubebuilder:validation:XValidation:rule="self != '00000000-0000-0000-0000-000000000000'",message="every destroyed OSD has the zero uuid; give the one that it had before"
	OSDUUID string `json:"osdUUID"`
	// Action is Remove or Replace. A replacement can become a removal until its new disk is prepared.
	// +required
	// +kubebuilder:validation:XValidation:rule="self == oldSelf || self == 'Remove'",message="a removal cannot become a replacement; stop it and start again"
	Action RemovalAction `json:"action"`
	// Zap wipes the OSD's disks once it is destroyed.
	// +optional
	Zap bool `json:"zap,omitempty"`
	// Force skips the drain and Ceph's safety check. The OSD is still destroyed only
	// while it is down, every PG is active on min_size other current copies, and nothing is unfound.
	// +optional
	Force bool `json:"force,omitempty"`
	// With names the new data disk, by identity, path or link. Without it, the
	// one suitable blank disk that appears on the host is taken.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	With string `json:"with,omitempty"`
	// WithDB names a new disk for the OSD's DB and WAL. Without it, their volumes are used again.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	WithDB string `json:"withDB,omitempty"`
	// MaxParallel is the most OSDs, this one included, that may drain at once.
	// +optional
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=1
	MaxParallel int32 `json:"maxParallel,omitempty"`
	// Stop puts the OSD back as it was, unless it has been destroyed. So does deleting the OSDRemoval.
	// +optional
	Stop bool `json:"stop,omitempty"`
	// Suspend holds the removal at its current step.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
}

// RemovalStep is one step of a removal.
// +kubebuilder:validation:Enum=Preflight;Queued;Draining;Stopping;ClosingEncryption;Destroying;Delegated;Deselecting;Wiping;AwaitingDisk;Preparing;Starting;Purging;Done;Restoring;Stopped
type RemovalStep string

// The steps, in order.
const (
	StepPreflight         RemovalStep = "Preflight"
	StepQueued            RemovalStep = "Queued"
	StepDraining          RemovalStep = "Draining"
	StepStopping          RemovalStep = "Stopping"
	StepClosingEncryption RemovalStep = "ClosingEncryption"
	StepDestroying        RemovalStep = "Destroying"
	// StepDelegated stands for Draining to Destroying on a Rook that does those itself.
	StepDelegated    RemovalStep = "Delegated"
	StepDeselecting  RemovalStep = "Deselecting"
	StepWiping       RemovalStep = "Wiping"
	StepAwaitingDisk RemovalStep = "AwaitingDisk"
	StepPreparing    RemovalStep = "Preparing"
	StepStarting     RemovalStep = "Starting"
	StepPurging      RemovalStep = "Purging"
	StepDone         RemovalStep = "Done"
	StepRestoring    RemovalStep = "Restoring"
	StepStopped      RemovalStep = "Stopped"
)

// OSDRemovalList is a list of OSDRemovals.
// +kubebuilder:object:root=true
type OSDRemovalList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []OSDRemoval `json:"items"`
}

// Finished tells whether the removal has nothing left to do.
func (r *OSDRemoval) Finished() bool {
	return r.Status.Step == StepDone || r.Status.Step == StepStopped
}

// Started tells whether the removal has passed its preflight, and so may have changed something.
func (r *OSDRemoval) Started() bool { return r.Status.Step != "" && r.Status.Step != StepPreflight }
