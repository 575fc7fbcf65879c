package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ResolveSplitBrain keeps one copy of each of some files, and overwrites the others.
type ResolveSplitBrain struct {
	// Files are the only ones that are touched.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100
	Files []SplitFile `json:"files"`
}

// SplitFile is a file whose copies disagree, and the user's choice among them.
type SplitFile struct {
	// Path starts with "/" at the root of the pool. Without one, the copies' GFID finds the file.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	Path string `json:"path,omitempty"`
	// Keep is the position of the brick whose copy is good.
	// +required
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=95
	Keep int32 `json:"keep"`
	// Copies are what the user was shown. If one has changed since, the file is left alone.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=3
	Copies []FileCopy `json:"copies"`
}

// FileCopy is what one brick has of a file.
type FileCopy struct {
	// Brick is the brick's position.
	// +required
	Brick int32 `json:"brick"`
	// GFID is Gluster's identity for the file. It differs if each side made a file of that name.
	// +required
	// +kubebuilder:validation:MaxLength=36
	GFID string `json:"gfid"`
	// Directory is true of a directory.
	// +optional
	Directory bool `json:"directory,omitempty"`
	// Arbiter is true of a copy that has no data.
	// +optional
	Arbiter bool `json:"arbiter,omitempty"`
	// SizeBytes is its length.
	// +required
	SizeBytes int64 `json:"sizeBytes"`
	// Modified is when it was last written, by its node's clock.
	// +required
	Modified metav1.MicroTime `json:"modified"`
	// Access is its mode, owner and group.
	// +required
	// +kubebuilder:validation:MaxLength=32
	Access string `json:"access"`
	// Blames lists the bricks that it takes to be behind.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=3
	Blames []int32 `json:"blames,omitempty"`
}
