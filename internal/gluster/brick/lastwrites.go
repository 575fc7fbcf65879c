package brick

import (
	"maps"
	"slices"
)

// MaxLastWrites is how many files fit a container's termination message.
const MaxLastWrites = 60

// ReadLastWrites is the node task that reads LastWrites, and changes nothing.
type ReadLastWrites struct {
	Place

	// Of are the gfids to read. Without any, they are the files that the brick marks as being written.
	Of []string `json:"of,omitempty"`
}

// Task implements nodetask.Request.
func (ReadLastWrites) Task() string { return "read-last-writes" }

// LastWrites is what a stopped replica may have that the other lacks. Its blames do not tell all: a client
// that cannot reach the other blames it only once the file has rested for a second, and a stop forestalls that.
type LastWrites struct {
	Stamped bool `json:"stamped,omitempty"`
	// Blames is true if the brick holds another to be behind.
	Blames bool `json:"blames,omitempty"`
	// Changed has each file's last change by gfid, in nanoseconds of its writer's clock, or 0 if that is unknown.
	Changed map[string]int64 `json:"changed,omitempty"`
	// More is true if over MaxLastWrites files were being written.
	More bool `json:"more,omitempty"`
}

// Files lists the gfids.
func (w LastWrites) Files() []string { return slices.Sorted(maps.Keys(w.Changed)) }

// LackedBy lists the files whose last change the other replica is not known to have.
func (w LastWrites) LackedBy(other LastWrites) []string {
	return slices.DeleteFunc(w.Files(), func(gfid string) bool { return w.Changed[gfid] != 0 && other.Changed[gfid] >= w.Changed[gfid] })
}

// BlameLastWrites is the node task that has a stopped brick hold another to lack the
// writes to some files, as their client would have. That makes it the source of their heal.
type BlameLastWrites struct {
	Place

	VolumeID string   `json:"volumeID"`
	Behind   int      `json:"behind"`
	Files    []string `json:"files"`
}

// Task implements nodetask.Request.
func (BlameLastWrites) Task() string { return "blame-last-writes" }
