package reconcile

import (
	"time"

	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

// Resync is how often a manager tells its controllers of every object, in case one has missed an event.
const Resync = 10 * time.Minute

// SpecChanged passes the updates that change a spec, and those that no filter may swallow.
var SpecChanged = Changed(func(e event.UpdateEvent) bool { return e.ObjectOld.GetGeneration() != e.ObjectNew.GetGeneration() })

// Changed passes the updates that matter, and two that look like none: a resync, and
// an object that was deleted and made again while the watch was broken.
func Changed(matters func(event.UpdateEvent) bool) predicate.Predicate {
	return predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return e.ObjectOld.GetResourceVersion() == e.ObjectNew.GetResourceVersion() || e.ObjectOld.GetUID() != e.ObjectNew.GetUID() || matters(e)
	}}
}
