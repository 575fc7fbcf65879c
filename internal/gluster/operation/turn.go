package operation

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// awaitTurn waits while the pool's status names another operation that still exists.
func (p *Pass) awaitTurn(ctx context.Context) (*reconcile.Outcome, error) {
	if p.Pool == nil || p.Pool.Status.Operation == "" || p.Pool.Status.Operation == p.Op.Name {
		return nil, nil
	}
	holder := p.Pool.Status.Operation
	if err := p.Live.Get(ctx, client.ObjectKey{Name: holder}, &v1alpha1.PoolOperation{}); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return p.Wait("operation %s is at work on pool %s; `kubectl delete pooloperation %[1]s` stops it", holder, p.Pool.Name)
}

// takePool follows awaitTurn, and gives way if another operation has come between.
func (p *Pass) takePool(ctx context.Context) (*reconcile.Outcome, error) {
	if p.Pool == nil || p.Pool.Status.Operation == p.Op.Name {
		return nil, nil
	}
	seen := p.Pool.Status.Operation
	err := p.EditPoolStatus(ctx, func(live *v1alpha1.StoragePool) {
		if live.Status.Operation == seen {
			live.Status.Operation = p.Op.Name
		}
	})
	if err != nil || p.Pool.Status.Operation == p.Op.Name {
		return nil, err
	}
	return p.Wait("another operation is at work on pool %s", p.Pool.Name)
}

func (p *Pass) releasePool(ctx context.Context) error {
	if p.Pool == nil {
		return nil
	}
	return client.IgnoreNotFound(p.EditPoolStatus(ctx, func(live *v1alpha1.StoragePool) {
		if live.Status.Operation == p.Op.Name {
			live.Status.Operation, live.Status.NextLayout, live.Status.Moving = "", nil, false
		}
	}))
}
