// Package change is what `apply` and `diff` know of a document, whatever its kind.
package change

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Outcome is what a step does to its subject.
type Outcome string

// The outcomes, as they are printed.
const (
	Created   Outcome = "created"
	Updated   Outcome = "updated"
	Unchanged Outcome = "no change"
)

// OutcomeOf compares an object before and after a step. Before is nil for a new one.
func OutcomeOf[T any](before, after *T) Outcome {
	switch {
	case before == nil:
		return Created
	case equality.Semantic.DeepEqual(before, after):
		return Unchanged
	}
	return Updated
}

// Step brings the cluster in line with one document. All steps of a run are
// planned, in order, before the first is committed.
type Step interface {
	// Plan checks the document, with the API server too, and writes nothing.
	Plan(ctx context.Context) (Preview, error)
	// Commit decides again from the live objects, and writes under a conflict check.
	Commit(ctx context.Context) (Outcome, error)
	// Progress tells how far the cluster has come since Commit.
	Progress(ctx context.Context) (status string, done bool, err error)
}

// Sparing is a Step that later ones are planned on top of, and that must therefore know of --no-overwrite.
type Sparing interface {
	// SpareExisting makes the step leave its subject as it is, if that exists.
	SpareExisting()
}

// Preview is what a step would do.
type Preview struct {
	// Name is the subject as users know it, such as "mds.home". A run may name a subject once.
	Name    string
	Outcome Outcome
	// Edits are the objects concerned. They are printed, so they hold no secret.
	Edits []Edit
	// Details is shown under --dry-run.
	Details  string
	Warnings []string
}

// Edit is one object before and after a step. Before is nil for a new object.
type Edit struct {
	Before, After client.Object
}
