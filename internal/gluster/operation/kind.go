// Package operation runs PoolOperations. Each kind of work is a plan, which the
// command line shows too, and a list of steps, each of which may run any number of times.
package operation

import (
	"context"
	"fmt"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// Kind is one kind of work.
type Kind struct {
	// Name goes into the names of its operations, and has at most 14 characters.
	Name string
	// MakesPool lets the work run while there is no pool, with a nil Pass.Pool.
	MakesPool bool
	// Plan says what the work will do, or returns a reconcile.Refusal. It only reads, and only the API.
	Plan  func(ctx context.Context, p *Pass) (Plan, error)
	Steps []Step
	// Cancel, if set, tidies up after a started operation that is deleted before it is done.
	Cancel StepFunc
	// Done is the last message.
	Done func(p *Pass) string
}

// Step is one step of a kind of work. Its name is stored, and so never changes.
type Step struct {
	Name string
	Run  StepFunc
}

// A StepFunc returns nil and nil once its step is complete, and else what it waits for.
type StepFunc func(ctx context.Context, p *Pass) (*reconcile.Outcome, error)

// Plan is what an operation would do.
type Plan struct {
	Title    string   `json:"title"`
	Facts    []Fact   `json:"facts,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Question must be answered with yes first. Work that erases and risks nothing has none.
	Question string `json:"-"`
}

// Fact is one line of a plan.
type Fact struct {
	Label string `json:"label"`
	Text  string `json:"text"`
}

// Add appends a fact.
func (p *Plan) Add(label, format string, args ...any) {
	p.Facts = append(p.Facts, Fact{label, fmt.Sprintf(format, args...)})
}

// The reasons that all kinds share. While a step waits, the reason is the step's name.
const (
	ReasonRefused   = "Refused"
	ReasonSuspended = "Suspended"
	ReasonFailed    = "Failed"
)

// KindOf returns the kind that does some work.
func KindOf(work v1alpha1.PoolWork) (Kind, error) {
	switch {
	case work.ReplaceBrick != nil:
		return replaceBrick(work.ReplaceBrick), nil
	case work.RaiseReplicas != nil:
		return raiseReplicas(work.RaiseReplicas), nil
	case work.Restart != nil:
		return restartPool(work.Restart), nil
	case work.Expand != nil:
		return expansion, nil
	case work.Rebalance != nil:
		return rebalancing, nil
	case work.RemoveSet != nil:
		return setRemoval, nil
	case work.ResolveSplitBrain != nil:
		return resolution, nil
	case work.Adopt != nil:
		return adoptKind(), nil
	case work.Import != nil:
		return importKind(), nil
	}
	return Kind{}, reconcile.Refusef("this release of Stowage does not know that work; upgrade it with `stowage install`")
}
