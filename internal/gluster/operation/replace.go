package operation

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// replacement gives one brick other storage, and refills it.
type replacement struct {
	refill

	work *v1alpha1.ReplaceBrick
}

func replaceBrick(work *v1alpha1.ReplaceBrick) Kind {
	r := replacement{refill{int(work.Index), work.Force}, work}
	return Kind{
		Name: "replace", Plan: planReplace, Cancel: r.cancel,
		Steps: []Step{
			{"Inspecting", r.inspect}, {"Checking", r.check}, {"Stopping", r.stop}, {"Switching", r.swap},
			{"Marking", r.join}, {"Healing", r.heal}, {"RestoringQuotas", r.quotas}, {"Settling", r.heal},
		},
		Done: func(p *Pass) string {
			m, _ := pool.MemberAt(p.Pool, r.index)
			return fmt.Sprintf("%s has been refilled", m)
		},
	}
}

// inspect spares the old brick a stop for storage that will not do. Its own storage is set aside, whatever it holds.
func (r replacement) inspect(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
	if r.work.With == p.Op.Status.Replacement.Old {
		return nil, nil
	}
	return p.inspectFresh(ctx, r.index, r.work.With)
}

// check takes the new disk, and waits until nothing depends on the old brick.
func (r replacement) check(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
	if err := p.takeDisk(ctx, r.work.With.Node, p.Op.Status.Replacement.NewDiskID); err != nil {
		return nil, err
	}
	_, waiting, err := r.awaitSpare(ctx, p)
	return waiting, err
}

// awaitSpare waits until the set can do without the old brick, and records the bricks to stop.
// If the old brick is up, it returns a time before which it took no write that the others lack.
func (r replacement) awaitSpare(ctx context.Context, p *Pass) (upAt *metav1.Time, waiting *reconcile.Outcome, err error) {
	asked := metav1.NewTime(p.Now())
	seen, err := p.Look(ctx)
	if err != nil {
		return nil, nil, err
	}
	if seen[r.index].Report.State == v1alpha1.BrickUp {
		upAt = &asked
	}
	waiting, err = r.judge(ctx, p, seen)
	return upAt, waiting, err
}

func (r replacement) judge(ctx context.Context, p *Pass, seen map[int]*pool.Sighting) (*reconcile.Outcome, error) {
	// The status may be seconds old.
	now := p.Pool.DeepCopy()
	for _, m := range pool.Members(now) {
		m.Status.State = seen[m.Index].Report.State
	}
	old, _ := pool.MemberAt(now, r.index)
	record := p.Op.Status.Replacement
	if record.OldUpAt != nil && old.Status.State != v1alpha1.BrickUp {
		return p.Wait("%s may have writes that the others lack, and is not up: %s; if it is dead, delete this operation and run the command again",
			old, seen[r.index].Report.Message)
	}
	left, err := survey(now, old, r.force)
	if err != nil {
		return nil, err
	}
	// An operation that added this brick may have been stopped before every mount knew of it.
	if old.Status.Joining {
		if waiting, err := r.awaitKnown(ctx, p); waiting != nil || err != nil {
			return waiting, err
		}
	}
	if pending := seen[r.index].Report.PendingHeals; pending > 0 && old.Status.State == v1alpha1.BrickUp {
		return p.Wait("%s has the good copy of %d files that wait to be healed", old, pending)
	}
	for _, m := range fellows(now, r.index) {
		if old.Status.State == v1alpha1.BrickUp && seen[m.Index].Report.JustStarted() {
			return p.Wait("%s has just started, and its clients have yet to reconnect", m)
		}
	}
	if len(left.givenUp) == 0 {
		if waiting, err := r.awaitAgreement(ctx, p, seen); waiting != nil || err != nil {
			return waiting, err
		}
	}
	record.Stops = nil
	for _, m := range append(left.givenUp, old) {
		// One that was given up earlier lacks a mark, so a cancellation must not start it.
		if !m.Status.Stopped {
			record.Stops = append(record.Stops, int32(m.Index))
		}
	}
	return nil, nil
}

func (p *Pass) setStopped(ctx context.Context, stopped bool) error {
	return p.EditPoolStatus(ctx, func(live *v1alpha1.StoragePool) {
		for _, index := range p.Op.Status.Replacement.Stops {
			live.Status.Bricks[index].Stopped = stopped
		}
	})
}

// awaitAgreement waits until none of the remaining members holds another to be behind.
func (r replacement) awaitAgreement(ctx context.Context, p *Pass, seen map[int]*pool.Sighting) (*reconcile.Outcome, error) {
	witnesses := r.witnesses(p, seen)
	if waiting, err := p.awaitWitnesses(ctx, witnesses); waiting != nil || err != nil || r.force || p.Pool.Spec.Disperse != nil {
		return waiting, err
	}
	for _, w := range witnesses {
		var others []int
		for _, other := range witnesses {
			if other != w && other.Member.Index != volfile.Tiebreaker {
				others = append(others, other.Member.Index)
			}
		}
		if err := p.Order(ctx, w, brick.OrderVouch.For(others...)); err != nil {
			return p.Wait("the other bricks do not agree yet (%v); if that lasts, only brick %d has those writes: bring it back, or give them up with --force",
				errors.Unwrap(err), r.index)
		}
	}
	return nil, nil
}

// swap is the point of no return.
func (r replacement) swap(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
	record := p.Op.Status.Replacement
	if err := p.SetLayout(ctx, replacedLayout(p.Pool, r.work)); err != nil {
		return nil, err
	}
	if err := p.EditPoolStatus(ctx, func(live *v1alpha1.StoragePool) {
		if status := &live.Status.Bricks[r.index]; status.Generation == r.work.Generation {
			*status = v1alpha1.BrickStatus{
				State: v1alpha1.BrickDown, Message: "it is being replaced", Address: status.Address,
				DiskID: record.NewDiskID, Generation: status.Generation + 1, Joining: true,
			}
		}
	}); err != nil {
		return nil, err
	}
	old := record.Old.Location()
	if record.Old != r.work.With {
		p.Note("the pool's bricks have changed: put brick %d into its manifest, or that will be refused", r.index)
	}
	switch {
	case record.OldDiskID != "" && record.OldDiskID != record.NewDiskID:
		p.Note("the old disk, %s, still has its files; `stowage device release` frees it for `stowage device zap`", old)
		return nil, p.holdDisk(ctx, record.Old.Node, record.OldDiskID)
	case record.OldDiskID != "" || record.Old == r.work.With:
		p.Note("whatever the old brick held is on %s in a directory named brick.replaced-DATE; delete that when you no longer need it", old)
	default:
		p.Note("the old storage, %s, still has its files; delete them when you no longer need them", old)
	}
	return nil, nil
}

// cancel starts the old brick again, if it has not been retired. Else the new one stays as it is: blank, or healing.
func (r replacement) cancel(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
	switch record := p.Op.Status.Replacement; p.Op.Status.Step {
	case "Checking", "Stopping":
		if record.NewDiskID != record.OldDiskID {
			if err := p.releaseDisk(ctx, r.work.With.Node, record.NewDiskID); err != nil {
				return nil, err
			}
		}
		return nil, p.setStopped(ctx, false)
	case "Switching":
		return r.swap(ctx, p)
	}
	return nil, nil
}
