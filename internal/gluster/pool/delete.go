package pool

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/claim"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// dismantle removes a deleted pool's objects once it has no volume, and leaves the bricks' data.
func (p *pass) dismantle(ctx context.Context) (outcome reconcile.Outcome, gone bool, err error) {
	volumes, err := Volumes(ctx, p.Live)
	if err != nil {
		return outcome, false, err
	}
	if left := volumes[p.pool.Name]; len(left) > 0 {
		_, err := p.run(ctx)
		return reconcile.Waiting(ReasonVolumesRemain, "the pool serves until these volumes are deleted: %s", NameVolumes(left)), false, err
	}
	for _, object := range p.everything() {
		if err := remove(ctx, p.Live, object); err != nil {
			return outcome, false, err
		}
	}
	p.pool.Status.Health = v1alpha1.PoolUnavailable
	pods, err := p.watcher().listPods(ctx, p.pool)
	if err != nil {
		return outcome, false, err
	}
	if len(pods) > 0 {
		return reconcile.Waiting(ReasonStopping, "waiting for pod %s to stop; if its node is gone for good, delete the Node", pods[0].Name), false, nil
	}
	// An operation may have claimed a disk that is not yet a brick's.
	var nodes v1alpha1.StorageNodeList
	if err := p.Live.List(ctx, &nodes); err != nil {
		return outcome, false, err
	}
	for _, node := range nodes.Items {
		if !slices.ContainsFunc(node.Spec.Claims, claim.Of(v1alpha1.ClaimStoragePool, p.pool.Name)) {
			continue
		}
		err := claim.Change(ctx, p.Live, node.Name, func(node *v1alpha1.StorageNode) error {
			claim.Release(node, claim.Of(v1alpha1.ClaimStoragePool, p.pool.Name))
			return nil
		})
		if client.IgnoreNotFound(err) != nil {
			return outcome, false, err
		}
	}
	return outcome, true, nil
}

func (p *pass) everything() []client.Object {
	o := p.objects
	all := []client.Object{o.class()}
	for _, m := range everyMember(p.pool) {
		all = append(all, o.ofMember(m)...)
	}
	for _, budget := range o.budgets() {
		all = append(all, budget)
	}
	return append(all, o.secret(o.credentialsName(), nil), o.clientSecret(nil))
}
