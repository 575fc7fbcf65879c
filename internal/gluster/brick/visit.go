package brick

import "github.com/stowage-dev/stowage/internal/gluster/volume"

// Place is where a task finds a brick's storage. With neither field it is mounted at StorageDir.
type Place struct {
	// Path is a directory of the host.
	Path   string `json:"path,omitempty"`
	DiskID string `json:"diskID,omitempty"`
}

// Look is the node task that reads a Finding, and changes nothing.
type Look struct{ Place }

// Task implements nodetask.Request.
func (Look) Task() string { return "look-at-brick" }

// TakeOver is the node task that makes a brick of Kadalu's ours: it changes the volume id, and adds the stamp.
type TakeOver struct {
	Place

	// KadaluID is the volume id that Kadalu's server expects.
	KadaluID string `json:"kadaluID"`
	Stamp    Stamp  `json:"stamp"`
	// Undo gives the brick back.
	Undo bool `json:"undo,omitempty"`
}

// Task implements nodetask.Request.
func (TakeOver) Task() string { return "take-over-brick" }

// Finding is what some storage holds. It fits a container's termination message.
type Finding struct {
	// VolumeID is empty if the storage is no brick.
	VolumeID string `json:"volumeID,omitempty"`
	// Blank is true if it holds nothing at all.
	Blank bool `json:"blank,omitempty"`
	// Names counts what the root holds, Kadalu's volumes, and its files about them. Bricks of a set that agree have as many.
	Names int    `json:"names,omitempty"`
	Stamp *Stamp `json:"stamp,omitempty"`
	// Served is true while a Gluster process of the node has the brick open.
	Served bool `json:"served,omitempty"`
	// FileSystemUUID is that of a disk.
	FileSystemUUID string `json:"fileSystemUUID,omitempty"`
	PendingHeals   int64  `json:"pendingHeals,omitempty"`
	// Blames are the names of the bricks that this one holds to be behind, from a sample of its heal index.
	Blames []string `json:"blames,omitempty"`
	// RootBlames are those that it holds to be behind in the root directory.
	RootBlames []string `json:"rootBlames,omitempty"`
	// Pool is what volume.Store.Describe last wrote.
	Pool *volume.Description `json:"pool,omitempty"`
	// Single is true if the pool's root is a volume.
	Single bool `json:"single,omitempty"`
	// Volumes counts the live volumes, and Claims names the first few of their claims.
	Volumes int      `json:"volumes,omitempty"`
	Claims  []string `json:"claims,omitempty"`
}
