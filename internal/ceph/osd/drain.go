package osd

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/client"
)

func (p *pass) drain(ctx context.Context) (step, error) {
	seen, err := p.lookForOurs(ctx)
	if err != nil {
		return "", err
	}
	if _, err := p.changeDeployment(ctx, fence); err != nil {
		return "", err
	}
	if seen.holder != theOSD || p.spec.Force {
		return v1alpha1.StepStopping, nil
	}
	if err := p.moveDataAway(ctx, seen); err != nil {
		return "", err
	}
	safe, err := seen.ceph.SafeToDestroy(ctx, p.spec.OSDID)
	if err != nil {
		return "", err
	}
	if err := p.awaitPGs(ctx, seen, safe); err != nil {
		return "", err
	}
	p.drained()
	return v1alpha1.StepStopping, nil
}

// moveDataAway marks a replaced OSD out, which keeps its host's weight, so that the data comes
// straight back. A removed one loses its weight instead, so that the purge moves nothing more.
func (p *pass) moveDataAway(ctx context.Context, seen sighting) error {
	switch {
	case !p.replacing():
		return p.setWeight(ctx, seen.ceph, 0)
	case seen.In == 1:
		return seen.ceph.MarkOut(ctx, p.spec.OSDID)
	}
	return nil
}

// setWeight gives the id a CRUSH weight, if it is in the CRUSH map.
func (p *pass) setWeight(ctx context.Context, ceph *client.Client, weight int64) error {
	tree, err := ceph.CrushTree(ctx)
	if err != nil {
		return err
	}
	for _, node := range tree {
		if want := float64(weight) / WeightOne; node.ID == p.spec.OSDID && node.Weight != want {
			return ceph.Reweight(ctx, p.spec.OSDID, want)
		}
	}
	return nil
}

func (p *pass) progress(left int32) *v1alpha1.DrainProgress {
	if p.status.Drain == nil {
		p.status.Drain = &v1alpha1.DrainProgress{StartedAt: *p.status.StepSince}
	}
	drain := p.status.Drain
	drain.PGs, drain.PGsLeft = max(drain.PGs, left), left
	return drain
}

func (p *pass) drained() {
	if drain := p.progress(0); drain.DoneAt == nil {
		drain.DoneAt = p.now()
	}
}

// awaitPGs records the progress and, unless Ceph calls the OSD safe and no PG is left, pauses for a time that fits.
func (p *pass) awaitPGs(ctx context.Context, seen sighting, calledSafe bool) error {
	left, what, err := pgsLeft(ctx, seen, calledSafe)
	if errors.Is(err, client.ErrPGsUnknown) {
		return wait(pollRetry, ReasonDraining, "osd.%d is draining: %v", p.spec.OSDID, err)
	}
	if err != nil || calledSafe && left == 0 {
		return err
	}
	after := pollFast
	if _, remaining, known := Pace(p.progress(int32(left)), p.Now()); calledSafe {
		after = pollRetry // each look lists every PG
	} else if known {
		after = min(max(remaining/10, pollFast), pollRetry)
	}
	if left == 0 {
		return wait(after, ReasonDraining, "osd.%d has no PGs left, and waits for Ceph to call it safe to destroy", p.spec.OSDID)
	}
	if flag := pausingFlag(seen.osdMap); flag != "" {
		what += fmt.Sprintf(", and the flag %s holds them", flag)
		after = pollRetry
	}
	return wait(after, ReasonDraining, "osd.%d is not safe to destroy: %d PGs %s", p.spec.OSDID, left, what)
}

// pgsLeft counts what a drain waits for. An OSD that is down, or serves nothing
// any more, may still have the only spare copy of a PG that is recovering.
func pgsLeft(ctx context.Context, seen sighting, calledSafe bool) (count int, what string, err error) {
	const unclean = "are not active and clean"
	// For some seconds after an OSD is marked out, the manager takes it for empty, and the summary is
	// older still. Distrust costs nothing, since Ceph destroys no stopped OSD until every PG is clean.
	if calledSafe {
		count, err = seen.ceph.UncleanPGs(ctx)
		return count, unclean, err
	}
	if seen.Up == 1 {
		if pgs, err := seen.ceph.PGsOn(ctx, seen.ID); err != nil || len(pgs) > 0 {
			return len(pgs), "are still on it", err
		}
	}
	summary, err := seen.ceph.PGSummary(ctx)
	return summary.Unclean(), unclean, err
}

// Pace gives a drain's rate in PGs a minute and the time that it still needs, once something has moved.
func Pace(drain *v1alpha1.DrainProgress, now time.Time) (perMinute float64, remaining time.Duration, known bool) {
	moved, elapsed := drain.PGs-drain.PGsLeft, now.Sub(drain.StartedAt.Time)
	if moved <= 0 || elapsed <= 0 {
		return 0, 0, false
	}
	return float64(moved) / elapsed.Minutes(), elapsed / time.Duration(moved) * time.Duration(drain.PGsLeft), true
}
