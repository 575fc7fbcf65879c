package v1alpha1

// ExpandPool adds whole sets to a pool.
type ExpandPool struct {
	// After is the number of bricks that the pool's spec has before. A pool that has grown since is never touched.
	// +required
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=95
	After int32 `json:"after"`
	// Bricks form sets in their order.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=95
	Bricks []Brick `json:"bricks"`
	// Rebalance also moves a share of the present files to the new sets.
	// +optional
	Rebalance bool `json:"rebalance,omitempty"`
}

// RebalancePool spreads a pool's files over all its sets.
type RebalancePool struct{}

// RemoveSet moves every file off one set, and takes it out of the pool. Its storage is not erased.
type RemoveSet struct {
	// Set is the set's number, from 0.
	// +required
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=95
	Set int32 `json:"set"`
}

// SetCensus counts what the bricks of a set hold, one brick and one stretch after another.
type SetCensus struct {
	// Brick counts the set's bricks that have been read.
	// +optional
	Brick int32 `json:"brick,omitempty"`
	// Shard is how far the next has been read, out of 256.
	// +optional
	Shard int32 `json:"shard,omitempty"`
	// Bytes is the size of the files that were found before the drain.
	// +optional
	Bytes int64 `json:"bytes,omitempty"`
}
