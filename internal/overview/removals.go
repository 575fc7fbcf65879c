package overview

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/osd"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// Removal is an OSD that is being removed or replaced.
type Removal struct {
	OSD  int32                `json:"osd_id"`
	Step v1alpha1.RemovalStep `json:"step"`
}

// AddRemovals adds the Ceph cluster's removals, and notes those that wait for a person.
func (r *Report) AddRemovals(ctx context.Context, c client.Reader) error {
	if r.Ceph == nil {
		return nil
	}
	removals, err := osd.List(ctx, c, r.Ceph.Namespace)
	if meta.IsNoMatchError(err) {
		return nil
	}
	for _, removal := range removals {
		if removal.Started() && !removal.Finished() {
			r.Removals = append(r.Removals, Removal{removal.Spec.OSDID, removal.Status.Step})
		}
		outcome, _ := reconcile.Read(removal.Status.Conditions, removal.Generation)
		if outcome.Condition == v1alpha1.ConditionStalled || outcome.Reason == osd.ReasonSwapDisk || outcome.Reason == osd.ReasonIDReserved {
			r.Note(fmt.Sprintf("osd.%d", removal.Spec.OSDID), outcome.Message)
		}
	}
	return err
}
