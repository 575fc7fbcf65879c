package operation

import (
	"context"
	"slices"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// checkSettled refuses a pool that is unwell, or that an operation which has vanished left half changed.
func (p *Pass) checkSettled(ctx context.Context) error {
	if p.Pool.Spec.External != nil {
		return reconcile.Refusef("pool %s is External; its glusterd looks after its bricks", p.Pool.Name)
	}
	if waiting, err := p.awaitTurn(ctx); waiting != nil || err != nil {
		return err // this plan is made again when its turn comes
	}
	left := p.Pool.SetsIn(v1alpha1.SetNew, v1alpha1.SetStandby, v1alpha1.SetClosed)
	cures := p.Op.Spec.Work.RemoveSet != nil && slices.Contains(left, p.leavingSet())
	switch {
	case len(left) > 0 && !cures:
		return reconcile.Refusef("an operation that is gone left set %d of pool %s as %s; first run `stowage pool remove-set %[2]s %[1]d`", left[0], p.Pool.Name, p.Pool.SetState(left[0]))
	case cures && p.Pool.SetState(p.leavingSet()) == v1alpha1.SetNew:
		return nil // its bricks may never have run
	case p.brickTrouble() != "":
		return reconcile.Refusef("pool %s must be well first, and %s", p.Pool.Name, p.brickTrouble())
	}
	return nil
}

// withdrawSet removes a set that a vanished operation left out of the clients' graph.
// It may have no quotas, so it joins for a drain only if it has files, and thus was a member.
func withdrawSet(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
	set := p.leavingSet()
	if p.Pool.SetState(set) == v1alpha1.SetStandby {
		if waiting, err := p.switchSets(ctx, v1alpha1.SetStandby, set); waiting != nil || err != nil {
			return waiting, err
		}
		if waiting, err := proveEmpty(ctx, p); waiting != nil || err != nil {
			return waiting, err
		}
	}
	if err := p.dropSets(ctx, set); err != nil {
		return nil, err
	}
	p.enter(stepStopping)
	return p.Wait("stopping the bricks of set %d", set)
}
