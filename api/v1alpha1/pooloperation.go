package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// OperationLabel names the PoolOperation that a Job works for.
const OperationLabel = "stowage.dev/operation"

// PoolOperation is one piece of long work on a pool. A pool has one at work at a time, and
// the others wait. Deleting it stops the work, and undoes what can be undone.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=stowage
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="an operation's name has at most 63 characters"
// +kubebuilder:printcolumn:name="Pool",type=string,JSONPath=`.spec.pool`
// +kubebuilder:printcolumn:name="Step",type=string,JSONPath=`.status.step`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type PoolOperation struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec PoolOperationSpec `json:"spec"`
	// +optional
	Status PoolOperationStatus `json:"status,omitzero"`
}

// PoolOperationSpec is the intent.
type PoolOperationSpec struct {
	// Pool is the StoragePool's name.
	// +required
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="pool cannot change"
	Pool string `json:"pool"`
	// VolumeID is the pool's status.volumeID. A later pool of the same name has another, and is never touched.
	// +required
	// +kubebuilder:validation:MaxLength=36
	// +kubebuilder:validation:Pattern=`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="volumeID cannot change"
	VolumeID string `json:"volumeID"`
	// Work says what to do.
	// +required
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="work cannot change; delete the operation and make another"
	Work PoolWork `json:"work"`
	// Suspend holds the operation at its current step.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
	// Confirmed lets an adopt take its last step, and an import go on without volumes that cannot be read.
	// +optional
	Confirmed bool `json:"confirmed,omitempty"`
}

// PoolWork has exactly one member.
//
// +kubebuilder:validation:MinProperties=1
// +kubebuilder:validation:MaxProperties=1
type PoolWork struct {
	// Adopt takes a pool over from Kadalu.
	// +optional
	Adopt *AdoptPool `json:"adopt,omitempty"`
	// Import rebuilds a pool from its bricks.
	// +optional
	Import *ImportPool `json:"import,omitempty"`
	// ReplaceBrick refills one brick on other storage.
	// +optional
	ReplaceBrick *ReplaceBrick `json:"replaceBrick,omitempty"`
	// RaiseReplicas makes a pool Replica3.
	// +optional
	RaiseReplicas *RaiseReplicas `json:"raiseReplicas,omitempty"`
	// Expand adds sets.
	// +optional
	Expand *ExpandPool `json:"expand,omitempty"`
	// Rebalance spreads the files over all sets.
	// +optional
	Rebalance *RebalancePool `json:"rebalance,omitempty"`
	// RemoveSet drains a set and takes it out.
	// +optional
	RemoveSet *RemoveSet `json:"removeSet,omitempty"`
	// ResolveSplitBrain settles files whose copies disagree.
	// +optional
	ResolveSplitBrain *ResolveSplitBrain `json:"resolveSplitBrain,omitempty"`
	// Restart brings the pool's pods up to date, one brick of a set at a time.
	// +optional
	Restart *RestartPool `json:"restart,omitempty"`
}

// ReplaceBrick refills one brick from the others of its set. The old storage is never erased.
type ReplaceBrick struct {
	// Index is the brick's position in the pool's spec.bricks.
	// +required
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=95
	Index int32 `json:"index"`
	// Generation is the one in the brick's status. A brick that has been replaced since has another, and is never touched.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Generation int32 `json:"generation,omitempty"`
	// With is the new storage. It may be the brick's present storage, whose contents are then set aside.
	// +required
	With Brick `json:"with"`
	// Force goes on although the remaining bricks may lack the latest writes. Any other
	// brick of the set that is down is given up, and must be replaced too.
	// +optional
	Force bool `json:"force,omitempty"`
}

// RaiseReplicas makes a Replica1 or Replica2 pool of one set a Replica3 pool.
type RaiseReplicas struct {
	// Bricks are the new copies: two for a Replica1 pool, and one for a Replica2 pool.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=2
	Bricks []Brick `json:"bricks"`
}

// RestartPool replaces the pods that run an older image, or with older resources or tolerations.
type RestartPool struct {
	// All restarts the bricks that are up to date too.
	// +optional
	All bool `json:"all,omitempty"`
}

// The steps that every operation has. Each kind of work has its own between them.
const (
	// OperationQueued waits for the pool, and has changed nothing.
	OperationQueued = "Queued"
	// OperationDone has nothing left to do.
	OperationDone = "Done"
)

// PoolOperationStatus is how far an operation has come.
type PoolOperationStatus struct {
	// Conditions are Ready, Reconciling and Stalled. Their message names what blocks the step.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=8
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Step is the one under way.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Step string `json:"step,omitempty"`
	// StepSince is when it began.
	// +optional
	StepSince *metav1.Time `json:"stepSince,omitempty"`
	// Progress is that of the step, if it can be counted.
	// +optional
	Progress *OperationProgress `json:"progress,omitempty"`
	// Notes are what the user should know afterwards.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=2048
	Notes []string `json:"notes,omitempty"`
	// Census is how far a removeSet has read its bricks.
	// +optional
	Census *SetCensus `json:"census,omitempty"`
	// Overwriting is true once a resolveSplitBrain has begun on the file that progress has come to.
	// +optional
	Overwriting bool `json:"overwriting,omitempty"`
	// Adoption is what an adopt found.
	// +optional
	Adoption *Adoption `json:"adoption,omitempty"`
	// Replacement is what a replaceBrick found when it began.
	// +optional
	Replacement *BrickReplacement `json:"replacement,omitempty"`
}

// OperationProgress counts the work of a step.
type OperationProgress struct {
	// Done is how much is behind it.
	// +required
	Done int64 `json:"done"`
	// Total is an estimate, and absent if there is none.
	// +optional
	Total int64 `json:"total,omitempty"`
	// Unit is what is counted, such as bytes, files or bricks.
	// +required
	// +kubebuilder:validation:MaxLength=32
	Unit string `json:"unit"`
}

// BrickReplacement has the identities on both sides of a replacement.
type BrickReplacement struct {
	// Old is the storage that the brick had.
	// +required
	Old Brick `json:"old"`
	// OldDiskID is the identity of its disk, if it had one of its own.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	OldDiskID string `json:"oldDiskID,omitempty"`
	// NewDiskID is that of the new disk.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	NewDiskID string `json:"newDiskID,omitempty"`
	// Stops are the positions of the bricks that the operation stops: the old one, and any that it gives up.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Stops []int32 `json:"stops,omitempty"`
	// OldUpAt is when the old brick was last seen up with nothing to heal, just before its stop. A dead one has none.
	// +optional
	OldUpAt *metav1.Time `json:"oldUpAt,omitempty"`
}

// PoolOperationList is a list of PoolOperations.
// +kubebuilder:object:root=true
type PoolOperationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []PoolOperation `json:"items"`
}

// Started tells whether the operation may have changed something.
func (o *PoolOperation) Started() bool {
	return o.Status.Step != "" && o.Status.Step != OperationQueued
}

// Finished tells whether the operation has nothing left to do.
func (o *PoolOperation) Finished() bool { return o.Status.Step == OperationDone }
