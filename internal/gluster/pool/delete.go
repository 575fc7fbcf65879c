package pool

import (
	"context"
	"errors"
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
	err = errors.Join(p.releaseDisks(ctx), p.removeFinishedOperations(ctx))
	return outcome, err == nil, err
}

// releaseDisks looks at every node, since an operation may have claimed a disk that is not yet a brick's.
func (p *pass) releaseDisks(ctx context.Context) error {
	var nodes v1alpha1.StorageNodeList
	if err := p.Live.List(ctx, &nodes); err != nil {
		return err
	}
	ours := claim.Of(v1alpha1.ClaimStoragePool, p.pool.Name)
	for _, node := range nodes.Items {
		if !slices.ContainsFunc(node.Spec.Claims, ours) {
			continue
		}
		err := claim.Change(ctx, p.Live, node.Name, func(node *v1alpha1.StorageNode) error {
			claim.Release(node, ours)
			return nil
		})
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// removeFinishedOperations leaves the unfinished ones to their user: deleting an adoption would give the bricks to Kadalu.
func (p *pass) removeFinishedOperations(ctx context.Context) error {
	var operations v1alpha1.PoolOperationList
	if err := p.Live.List(ctx, &operations); err != nil {
		return err
	}
	for _, op := range operations.Items {
		if op.Spec.Pool != p.pool.Name || !op.Finished() {
			continue
		}
		if err := p.Live.Delete(ctx, &op, client.Preconditions{UID: &op.UID}); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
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
