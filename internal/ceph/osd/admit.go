package osd

import (
	"context"
	"slices"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// plan runs the preflight on a live snapshot.
func (p *pass) plan(ctx context.Context) (Plan, *Snapshot, error) {
	ceph, err := p.ceph(ctx)
	if err != nil {
		return Plan{}, nil, err
	}
	snapshot, err := Observe(ctx, p.Live, ceph, p.cluster, p.spec.OSDID)
	if err != nil {
		return Plan{}, nil, err
	}
	return Preflight(snapshot, *p.spec)[0], snapshot, nil
}

func (p *pass) preflight(ctx context.Context) (step, error) {
	plan, _, err := p.plan(ctx)
	if err != nil {
		return "", err
	}
	if refusal := plan.Refusal; refusal != nil {
		after := pollSlow
		if refusal.Reason == ReasonIdentityMismatch {
			after = pollIdle
		}
		return "", &pause{reconcile.Stalled(refusal.Reason, "%s", refusal.Message), after}
	}
	p.remember(plan.OSD)
	return v1alpha1.StepQueued, p.setFinalizer(ctx, true)
}

// remember keeps the first sight of the disks, which may be swapped at any moment
// after it, and the last sight of the rest, which is what a stop puts back.
func (p *pass) remember(record v1alpha1.OSDRecord) {
	if first := p.osd; first != nil {
		record.Volumes, record.KnownDisks = first.Volumes, first.KnownDisks
		record.DriveGroup, record.DeviceConfig = first.DriveGroup, first.DeviceConfig
		record.Encrypted, record.LVM = record.Encrypted || first.Encrypted, record.LVM || first.LVM
	}
	p.status.OSD, p.osd = &record, &record
}

func (p *pass) takeTurn(ctx context.Context) (step, error) {
	others, err := p.others(ctx)
	if err != nil {
		return "", err
	}
	if err := p.awaitNeighbours(ctx); err != nil {
		return "", err
	}
	if blocker := queueBlocker(p.removal, others); blocker != "" {
		seen, err := p.lookForOurs(ctx)
		if err != nil {
			return "", err
		}
		// The copies of a down OSD are missing already, and waiting only keeps them so.
		if seen.Up == 1 {
			return "", wait(pollRetry, ReasonQueued, "osd.%d waits its turn: %s", p.spec.OSDID, blocker)
		}
	}
	// The wait may have been long, and the cluster may have filled since.
	plan, snapshot, err := p.plan(ctx)
	if err != nil {
		return "", err
	}
	if plan.Refusal != nil {
		return v1alpha1.StepPreflight, p.endReservation(ctx)
	}
	p.remember(plan.OSD)
	switch {
	case p.spec.Force:
		return v1alpha1.StepStopping, nil
	case rookCanReplace(p.cluster, snapshot.Subjects[p.spec.OSDID].Deployment, p.intent):
		return v1alpha1.StepDelegated, nil
	}
	return v1alpha1.StepDraining, nil
}

// awaitNeighbours pauses until the OSDs that share a disk with this one have been recorded: once it is destroyed, they would not know of it.
func (p *pass) awaitNeighbours(ctx context.Context) error {
	all, err := List(ctx, p.Live, p.spec.ClusterNamespace)
	for _, other := range all {
		shares := slices.ContainsFunc(p.retired(), func(v v1alpha1.VolumeRecord) bool { return slices.Contains(v.Neighbours, other.Spec.OSDID) })
		outcome, _ := reconcile.Read(other.Status.Conditions, other.Generation)
		if p.replacing() && shares && other.Status.OSD == nil && !other.Finished() && outcome.Reason != ReasonIdentityMismatch {
			return wait(pollFast, ReasonQueued, "osd.%d waits for the preflight of osd.%d, which shares its disk", p.spec.OSDID, other.Spec.OSDID)
		}
	}
	return err
}
