package operation

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/claim"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// takeDisk claims a disk for the pool. Like the others here, it does nothing without an identity.
func (p *Pass) takeDisk(ctx context.Context, node, id string) error {
	if id == "" {
		return nil
	}
	err := claim.Change(ctx, p.Live, node, func(node *v1alpha1.StorageNode) error {
		return claim.Take(node, v1alpha1.Claim{DiskID: id, Kind: v1alpha1.ClaimStoragePool, Name: p.Pool.Name})
	})
	if _, taken := errors.AsType[*claim.TakenError](err); taken {
		return reconcile.Refusef("%w; delete this operation, and use another", err)
	}
	return err
}

func (p *Pass) releaseDisk(ctx context.Context, node, id string) error {
	return p.changeClaim(ctx, node, id, func(node *v1alpha1.StorageNode) {
		claim.Release(node, func(c v1alpha1.Claim) bool { return c.DiskID == id })
	})
}

// holdDisk keeps a retired disk from being taken again until the user says so.
func (p *Pass) holdDisk(ctx context.Context, node, id string) error {
	return p.changeClaim(ctx, node, id, func(node *v1alpha1.StorageNode) {
		claim.Transfer(node, v1alpha1.Claim{DiskID: id, Kind: v1alpha1.ClaimHeld, Name: p.Op.Name})
	})
}

// changeClaim leaves a disk alone that is no longer the pool's, or whose node is gone.
func (p *Pass) changeClaim(ctx context.Context, node, id string, change func(*v1alpha1.StorageNode)) error {
	if id == "" {
		return nil
	}
	return client.IgnoreNotFound(claim.Change(ctx, p.Live, node, func(node *v1alpha1.StorageNode) error {
		if held, claimed := node.Claim(id); claimed && claim.Of(v1alpha1.ClaimStoragePool, p.Pool.Name)(held) {
			change(node)
		}
		return nil
	}))
}
