package osd

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// holdsTurn tells whether a removal has left the queue and not yet destroyed its OSD.
func holdsTurn(r *v1alpha1.OSDRemoval) bool {
	return slices.Contains([]v1alpha1.RemovalStep{
		v1alpha1.StepDraining, v1alpha1.StepStopping, v1alpha1.StepClosingEncryption, v1alpha1.StepDestroying, v1alpha1.StepDelegated,
	}, r.Status.Step)
}

func byAge(a, b *v1alpha1.OSDRemoval) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Spec.OSDID, b.Spec.OSDID))
}

// queueBlocker says what a removal waits for, or nothing if it is its turn. One
// failure domain drains at a time, so that a PG never has two copies on the move.
func queueBlocker(r *v1alpha1.OSDRemoval, others []*v1alpha1.OSDRemoval) string {
	var draining int32
	for _, other := range others {
		if !holdsTurn(other) {
			continue
		}
		if domain := other.Status.OSD.FailureDomain; domain != r.Status.OSD.FailureDomain {
			return fmt.Sprintf("osd.%d is draining in another failure domain, %s", other.Spec.OSDID, domain)
		}
		draining++
	}
	if draining >= r.Spec.MaxParallel {
		return fmt.Sprintf("%d OSDs are draining, and at most %d may", draining, r.Spec.MaxParallel)
	}
	for _, other := range others {
		if draining == 0 && other.Status.Step == v1alpha1.StepQueued && !other.Spec.Suspend && byAge(other, r) < 0 {
			return fmt.Sprintf("osd.%d is ahead in the queue", other.Spec.OSDID)
		}
	}
	return ""
}
