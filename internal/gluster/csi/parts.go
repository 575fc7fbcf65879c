// Package csi is the role that runs each part of the CSI driver: `stowage csi PART`.
package csi

import "github.com/stowage-dev/stowage/internal/gluster/volume"

// The parts that the CLI runs inside the provisioner's pod, where the pools are mounted.
const (
	// ListPart takes --pool and --layout, and prints a Listing.
	ListPart = "list"
	// PurgePart takes --pool and --volume, and erases that volume if it is archived.
	PurgePart = "purge"
)

// The parts that the operator runs inside the provisioner's pod. Both take --pool and --layout.
const (
	// AdoptPart reads records as JSON, and gives them to Kadalu's volumes.
	AdoptPart = "adopt"
	// HandBackPart undoes that.
	HandBackPart = "hand-back"
)

// Listing is the volumes of one pool.
type Listing struct {
	Volumes []volume.Report `json:"volumes"`
	// Problems name the volumes that could not be read in full.
	Problems []string `json:"problems,omitempty"`
}
