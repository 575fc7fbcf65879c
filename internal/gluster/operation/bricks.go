package operation

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/gluster/pooltask"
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

// brickTrouble names a brick that is not up, or a split brain.
func (p *Pass) brickTrouble() string {
	if down := pool.NotUp(p.Pool); down != "" {
		return down
	}
	if count := p.Pool.Status.SplitBrains; count > 0 {
		return fmt.Sprintf("%d files are in split brain; see `stowage pool heal %s`", count, p.Pool.Name)
	}
	return ""
}

// AskBricks returns the way to have a pool's bricks carry out requests in their pods.
func (c Cluster) AskBricks(of *v1alpha1.StoragePool) pooltask.Ask {
	return func(ctx context.Context, index int, request pooltask.Request) (answer pooltask.Answer, err error) {
		m, exists := pool.MemberAt(of, index)
		if !exists {
			return answer, reconcile.Refusef("pool %s has no %s", of.Name, brick.Name(index))
		}
		var pod corev1.Pod
		if err := c.Live.Get(ctx, client.ObjectKey{Namespace: c.Settings.Namespace, Name: m.PodName()}, &pod); err != nil {
			return answer, fmt.Errorf("%s: %w", m, err)
		}
		command, err := request.Command()
		if err != nil {
			return answer, err
		}
		text, err := c.Exec(ctx, &pod, command...)
		switch {
		case err != nil && m.Status.Outdated:
			return answer, fmt.Errorf("%s runs an older release, which `stowage pool set %s --restart` replaces: %w", m, of.Name, err)
		case err != nil:
			return answer, fmt.Errorf("%s: %w", m, err)
		}
		err = json.Unmarshal([]byte(text), &answer)
		return answer, err
	}
}
