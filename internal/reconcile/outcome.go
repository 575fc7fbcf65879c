// Package reconcile gives every controller the same conditions and the same way to write them.
package reconcile

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/printable"
)

// maxMessage keeps a long error within the API server's limit for a condition.
const maxMessage = 4096

// Unseen stands in for the message of an object that its controller has yet to look at.
const Unseen = "waiting for the operator"

// Outcome is where one pass of a controller left its object.
type Outcome struct {
	// Condition is the one that is true: Ready, Reconciling or Stalled.
	Condition string
	Reason    string
	Message   string
}

// Ready says that the spec has been carried out.
func Ready(reason, format string, args ...any) Outcome {
	return Outcome{v1alpha1.ConditionReady, reason, fmt.Sprintf(format, args...)}
}

// Waiting says that work goes on by itself, and names what it waits for.
func Waiting(reason, format string, args ...any) Outcome {
	return Outcome{v1alpha1.ConditionReconciling, reason, fmt.Sprintf(format, args...)}
}

// Stalled says that a person must act, and how.
func Stalled(reason, format string, args ...any) Outcome {
	return Outcome{v1alpha1.ConditionStalled, reason, fmt.Sprintf(format, args...)}
}

// Record writes the outcome into conditions, and tells whether its reason is new.
func (o Outcome) Record(conditions *[]metav1.Condition, generation int64, now time.Time) (transition bool) {
	previous, _ := Read(*conditions, generation)
	message := printable.Cut(o.Message, maxMessage)
	for _, kind := range []string{v1alpha1.ConditionReady, v1alpha1.ConditionReconciling, v1alpha1.ConditionStalled} {
		condition := metav1.Condition{
			Type: kind, Status: metav1.ConditionTrue, Reason: o.Reason, Message: message,
			ObservedGeneration: generation, LastTransitionTime: metav1.NewTime(now),
		}
		switch kind {
		case o.Condition:
		case v1alpha1.ConditionReady:
			condition.Status = metav1.ConditionFalse
		default:
			meta.RemoveStatusCondition(conditions, kind)
			continue
		}
		meta.SetStatusCondition(conditions, condition)
	}
	return previous.Condition != o.Condition || previous.Reason != o.Reason
}

// Read is the inverse of Record. It reports false until the controller has seen this generation.
func Read(conditions []metav1.Condition, generation int64) (Outcome, bool) {
	for _, condition := range conditions {
		if condition.Status == metav1.ConditionTrue {
			return Outcome{condition.Type, condition.Reason, condition.Message}, condition.ObservedGeneration == generation
		}
	}
	return Outcome{}, false
}

// Current is what the controller has said of this generation, or else a wait for it to do so.
func Current(conditions []metav1.Condition, generation int64) Outcome {
	if said, current := Read(conditions, generation); current {
		return said
	}
	return Waiting("", Unseen)
}

// PatchStatus writes after's status under a conflict check, unless nothing changed.
func PatchStatus(ctx context.Context, c client.StatusClient, before, after client.Object) error {
	if equality.Semantic.DeepEqual(before, after) {
		return nil
	}
	return c.Status().Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}
