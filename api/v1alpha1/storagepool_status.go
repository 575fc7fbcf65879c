package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// HealAnnotation asks a pool's heal daemons for a sweep, each time that its value changes.
const HealAnnotation = "stowage.dev/heal"

// LookPrefix starts a value of HealAnnotation that asks only for a fresh look: a sweep restarts the heals under way.
const LookPrefix = "look-"

// PoolHealth sums up a pool or a set.
// +kubebuilder:validation:Enum=Creating;Healthy;Degraded;Unavailable;Removed
type PoolHealth string

// The states of health.
const (
	// PoolCreating has not served yet.
	PoolCreating PoolHealth = "Creating"
	// PoolHealthy has every brick up and nothing to heal.
	PoolHealthy PoolHealth = "Healthy"
	// PoolDegraded serves, with a brick down or heals pending.
	PoolDegraded PoolHealth = "Degraded"
	// PoolUnavailable has a set without quorum.
	PoolUnavailable PoolHealth = "Unavailable"
	// PoolRemoved is said only of a set, which has left its pool.
	PoolRemoved PoolHealth = "Removed"
)

// BrickState is what a brick is doing.
// +kubebuilder:validation:Enum=Blank;Up;Down;Refused;Removed
type BrickState string

// The states of a brick.
const (
	// BrickBlank is empty, and waits for the other bricks of its new pool.
	BrickBlank BrickState = "Blank"
	// BrickUp serves.
	BrickUp BrickState = "Up"
	// BrickDown does not serve, or does not answer.
	BrickDown BrickState = "Down"
	// BrickRefused has storage that is empty or another's, and is kept from serving.
	BrickRefused BrickState = "Refused"
	// BrickRemoved has left the pool with its set, and has no pod.
	BrickRemoved BrickState = "Removed"
)

// StoragePoolStatus is what the operator last saw of a pool, and what it must remember.
type StoragePoolStatus struct {
	// Conditions are Ready, Reconciling and Stalled.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=8
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// VolumeID is the identity that the bricks are stamped with.
	// +optional
	// +kubebuilder:validation:MaxLength=36
	VolumeID string `json:"volumeID,omitempty"`
	// Health is that of the worst set.
	// +optional
	Health PoolHealth `json:"health,omitempty"`

	PoolUsage `json:",inline"`

	// Sets has an entry for each set, in order.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=96
	Sets []SetStatus `json:"sets,omitempty"`
	// SetStates has the sets that are joining or leaving the pool.
	// +optional
	// +listType=map
	// +listMapKey=set
	// +kubebuilder:validation:MaxItems=96
	SetStates []SetInTransit `json:"setStates,omitempty"`
	// Moving is true while an operation moves files between sets, for which it may raise volumes' limits.
	// +optional
	Moving bool `json:"moving,omitempty"`
	// Bricks has an entry for each of spec.bricks, in order.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=96
	Bricks []BrickStatus `json:"bricks,omitempty"`
	// Tiebreaker is the state of spec.tiebreaker.
	// +optional
	Tiebreaker *BrickStatus `json:"tiebreaker,omitempty"`
	// Operation names the PoolOperation that is at work on the pool.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Operation string `json:"operation,omitempty"`
	// NextLayout is the one change of spec.type and spec.bricks that is allowed. An operation sets it, and makes that change.
	// +optional
	NextLayout *PoolLayout `json:"nextLayout,omitempty"`
	// LayoutRevision rises with each such change. The bricks' stamps follow it.
	// +optional
	LayoutRevision int32 `json:"layoutRevision,omitempty"`
	// OutdatedMounts names the nodes whose mount holder runs an older image, 64 at most.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=253
	OutdatedMounts []string `json:"outdatedMounts,omitempty"`
	// HealToken is the last value of the heal annotation that was acted on.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	HealToken string `json:"healToken,omitempty"`
	// CertificatesExpireAt is when the present TLS certificates end. They are renewed long before.
	// +optional
	CertificatesExpireAt *metav1.Time `json:"certificatesExpireAt,omitempty"`
}

// PoolLayout is the part of a pool's spec that only an operation may change.
type PoolLayout struct {
	// Type is the next spec.type.
	// +required
	Type PoolType `json:"type"`
	// Bricks are the next spec.bricks.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=96
	Bricks []Brick `json:"bricks"`
}

// PoolUsage is the room and the backlog of a brick, a set or a pool.
type PoolUsage struct {
	// CapacityBytes is the room for files: copies and fragments are counted once.
	// +optional
	CapacityBytes int64 `json:"capacityBytes,omitempty"`
	// FreeBytes is how much of that is free. Small changes are not recorded.
	// +optional
	FreeBytes int64 `json:"freeBytes,omitempty"`
	// PendingHeals counts the files and directories of which some copy is behind.
	// +optional
	PendingHeals int64 `json:"pendingHeals,omitempty"`
	// SplitBrains counts those with no copy that Gluster can call the good one.
	// +optional
	SplitBrains int64 `json:"splitBrains,omitempty"`
}

// SetStatus is the state of one set of bricks.
type SetStatus struct {
	// Quorum is true while enough bricks are up for the set to be read and written.
	// +required
	Quorum bool `json:"quorum"`
	// Health sums up the set.
	// +required
	Health PoolHealth `json:"health"`

	PoolUsage `json:",inline"`
}

// BrickStatus is the state of one brick.
type BrickStatus struct {
	// State is what the brick is doing.
	// +required
	State BrickState `json:"state"`
	// Message says why a brick is not up.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	Message string `json:"message,omitempty"`
	// Node is where the brick runs, or last ran.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Node string `json:"node,omitempty"`
	// DiskID is the identity of a device brick's disk.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	DiskID string `json:"diskID,omitempty"`
	// Address is the IP address of the brick's Service.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Address string `json:"address,omitempty"`
	// Stamped is true once the brick bears the pool's identity. It is never stamped again.
	// +optional
	Stamped bool `json:"stamped,omitempty"`
	// Generation counts the brick's replacements. Storage of an earlier one is refused.
	// +optional
	Generation int32 `json:"generation,omitempty"`
	// Joining is true from when an operation gives the brick blank storage until it has that stamped.
	// +optional
	Joining bool `json:"joining,omitempty"`
	// Stopped keeps the brick without a pod, for its replacement.
	// +optional
	Stopped bool `json:"stopped,omitempty"`
	// Outdated is true while its pod runs an older image, or with older resources or tolerations.
	// +optional
	Outdated bool `json:"outdated,omitempty"`

	PoolUsage `json:",inline"`
}
