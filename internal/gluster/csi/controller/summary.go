package controller

import (
	"time"

	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

// Summary is what the service remembers of a pool.
type Summary struct {
	Name string
	// UpkeepAt is when the last round of upkeep ended. Until the first has, the rest is empty.
	UpkeepAt time.Time
	// RoomBytes is what is left to promise.
	RoomBytes int64
	// Volumes have no Node, and UsedBytes only under a quota.
	Volumes []volume.Report
}
