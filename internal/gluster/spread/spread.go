// Package spread does to a mounted pool what glusterd's rebalance daemon would: it gives
// directories a place on each set, and moves files between sets. It knows nothing of Kubernetes.
//
// All of it may be cut short and run again, and takes memory for the depth of the tree alone.
package spread

import (
	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

// Work is what a Task does.
type Work string

// The kinds of work.
const (
	// Quotas readies the directories for a set that no client uses yet, and starts every volume's quota there.
	Quotas Work = "Quotas"
	// Layouts has every directory place its new files on all open sets.
	Layouts Work = "Layouts"
	// Rebalance also moves each file that it can to the set where its name belongs.
	Rebalance Work = "Rebalance"
	// Drain moves every file off one closed set, and goes on until none is left.
	Drain Work = "Drain"
)

// Task is one piece of work on one pool.
type Task struct {
	Pool   string        `json:"pool"`
	Work   Work          `json:"work"`
	Layout volume.Layout `json:"layout"`
	// SetOf gives the number of each brick's set, by the brick's UUID.
	SetOf map[string]int `json:"setOf"`
	// Added are the sets that Quotas prepares.
	Added []int `json:"added,omitempty"`
	// From is the set to drain.
	From int `json:"from,omitempty"`
}

// NewTask returns a task, and the pool as its mount must see it.
func NewTask(pool *v1alpha1.StoragePool, work Work) (Task, *v1alpha1.StoragePool) {
	seen, task := pool.DeepCopy(), Task{Pool: pool.Name, Work: work, SetOf: map[string]int{}}
	if work == Quotas {
		task.Added = pool.SetsIn(v1alpha1.SetStandby)
	}
	for _, set := range task.Added {
		seen.Status.PutSet(set, v1alpha1.SetClosed)
	}
	task.Layout = volume.LayoutOf(&seen.Spec).Following(seen)
	for index := range pool.Spec.Bricks {
		task.SetOf[volfile.BrickUUID(pool.Status.VolumeID, index)] = index / pool.Spec.SetSize()
	}
	return task, seen
}

// Report is how far a Task has come.
type Report struct {
	// Passes counts the finished walks over the pool.
	Passes int64 `json:"passes"`
	// Directories counts those of the present walk.
	Directories int64 `json:"directories"`
	MovedFiles  int64 `json:"movedFiles"`
	MovedBytes  int64 `json:"movedBytes"`
	// Left is what the last finished walk could not move.
	Left Left `json:"left"`
	Done bool `json:"done"`
	// Failure says why the last walk ended early. Another follows.
	Failure string `json:"failure,omitempty"`
}

// Left counts files that stayed where they were, and names the first few.
type Left struct {
	Count int64   `json:"count"`
	First []Stuck `json:"first,omitempty"`
}

// Stuck is a file that was not moved.
type Stuck struct {
	// Path starts at the root of the pool.
	Path string `json:"path"`
	// Why continues a sentence about the file.
	Why string `json:"why"`
}

const maxNamed = 10

func (l *Left) add(path, why string) {
	if l.Count++; len(l.First) < maxNamed {
		l.First = append(l.First, Stuck{path, why})
	}
}

// Shards is the number of parts into which a brick's census divides.
const Shards = 256

// Census is what a stretch of one brick's shards holds.
type Census struct {
	// Next is the shard to go on from, and Shards at the end.
	Next int `json:"next"`
	// Files counts all but directories and Gluster's pointers to other sets.
	Files int64 `json:"files"`
	Bytes int64 `json:"bytes"`
	// Unlinked counts files that have been deleted, and are still open.
	Unlinked int64 `json:"unlinked"`
	// Placing counts directories that would put new files here.
	Placing int64 `json:"placing"`
}
