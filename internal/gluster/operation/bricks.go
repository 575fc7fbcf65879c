package operation

import (
	"context"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// Look asks every member of the pool how it is now. The keys are their indexes.
func (p *Pass) Look(ctx context.Context) (map[int]*pool.Sighting, error) {
	return p.watcher().Look(ctx, p.Pool)
}

// Order has a member carry out an order, if it is still the process that was seen.
func (p *Pass) Order(ctx context.Context, seen *pool.Sighting, order brick.Order) error {
	return p.watcher().Order(ctx, p.Pool, seen, order)
}

func (p *Pass) watcher() pool.Watcher {
	return pool.Watcher{Live: p.Live, Namespace: p.Settings.Namespace, Bricks: p.Bricks}
}

// StampSet stamps the joining bricks at these positions once all are blank, and waits until they
// are up. It marks nobody, and so is only for whole new sets, which have no good copy to lose.
func (p *Pass) StampSet(ctx context.Context, indexes ...int) (*reconcile.Outcome, error) {
	seen, err := p.Look(ctx)
	if err != nil {
		return nil, err
	}
	for _, index := range indexes {
		if waiting, err := p.awaitBlank(seen[index]); waiting != nil || err != nil {
			return waiting, err
		}
	}
	for _, index := range indexes {
		if !seen[index].Report.Stamped {
			if err := p.Order(ctx, seen[index], brick.OrderStamp); err != nil {
				return nil, err
			}
		}
	}
	for _, index := range indexes {
		if seen[index].Report.State != v1alpha1.BrickUp {
			return p.Wait("%s is starting", seen[index].Member)
		}
	}
	return nil, nil
}

// awaitBlank waits until a joining brick may be stamped, or has been.
func (p *Pass) awaitBlank(seen *pool.Sighting) (*reconcile.Outcome, error) {
	status, report := seen.Member.Status, seen.Report
	switch {
	case report.Stamped, status.Joining && report.State == v1alpha1.BrickBlank:
		return nil, nil
	case report.State == v1alpha1.BrickRefused:
		return nil, reconcile.Refusef("%s is refused: %s", seen.Member, report.Message)
	case status.State == v1alpha1.BrickRefused:
		return nil, reconcile.Refusef("%s is refused: %s", seen.Member, status.Message)
	}
	return p.Wait("waiting for %s: %s", seen.Member, report.Message)
}
