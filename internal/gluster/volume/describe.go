package volume

import "github.com/stowage-dev/stowage/api/v1alpha1"

// Description is what a pool keeps of itself besides its stamps, for an import.
type Description struct {
	// Serial rises with each change, so that a brick which missed one can be told.
	Serial int `json:"serial"`
	// Spec does not say where anything is.
	Spec v1alpha1.StoragePoolSpec `json:"spec"`
	// Generations tell each brick from the storage that it has replaced.
	Generations []int32 `json:"generations"`
	// SetStates has the sets that were joining or leaving.
	SetStates []v1alpha1.SetInTransit `json:"setStates,omitempty"`
}
