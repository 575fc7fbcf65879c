package v1alpha1

// OperationAwaitingConfirmation is the step before one that cannot be undone. It ends when spec.confirmed is set.
const OperationAwaitingConfirmation = "AwaitingConfirmation"

// AdoptPool takes a pool over from Kadalu, in place. Deleting the operation before its last step gives the pool back.
type AdoptPool struct {
	// Namespace is Kadalu's.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace"`
}

// Adoption is what an adopt found when it checked the bricks.
type Adoption struct {
	// Bricks are Kadalu's, in order, with each device named by its identity.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=96
	Bricks []Brick `json:"bricks,omitempty"`
}

// ImportPool rebuilds a pool and its PersistentVolumes from its bricks.
type ImportPool struct {
	// Bricks are where the bricks and the tiebreaker are, in any order. Blank storage stands in for one that is lost.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=97
	Bricks []Brick `json:"bricks"`
	// CreateClaims makes the claims too, in the namespaces that exist.
	// +optional
	CreateClaims bool `json:"createClaims,omitempty"`
}

// AwaitsConfirmation tells whether the operation has gone as far as it may without its user's word.
func (o *PoolOperation) AwaitsConfirmation() bool {
	return o.Status.Step == OperationAwaitingConfirmation && !o.Spec.Confirmed && o.DeletionTimestamp == nil
}
