package operation

import (
	"context"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// BricksOfSet lists the positions of a set's bricks.
func BricksOfSet(spec *v1alpha1.StoragePoolSpec, set int) []int {
	var indexes []int
	for offset := range spec.SetSize() {
		indexes = append(indexes, set*spec.SetSize()+offset)
	}
	return indexes
}

func (p *Pass) putSets(ctx context.Context, state v1alpha1.SetState, sets ...int) error {
	return p.EditPoolStatus(ctx, func(live *v1alpha1.StoragePool) {
		for _, set := range sets {
			live.Status.PutSet(set, state)
		}
	})
}

// switchSets puts sets into a state, and waits until every mount has taken that up.
func (p *Pass) switchSets(ctx context.Context, state v1alpha1.SetState, sets ...int) (*reconcile.Outcome, error) {
	if err := p.putSets(ctx, state, sets...); err != nil {
		return nil, err
	}
	want := volfile.ShapeOf(p.Pool)
	return p.awaitMounts(ctx, "cat", volfile.ShapeFile(p.Pool.Name), func(text string) bool {
		return volfile.ParseShape([]byte(text)).Equal(want)
	})
}

// dropSets takes sets that no client has out of the pool for good. The pool controller stops their bricks.
func (p *Pass) dropSets(ctx context.Context, sets ...int) error {
	err := p.editPool(ctx, func(after *v1alpha1.StoragePool) error {
		before := after.DeepCopy()
		for _, set := range sets {
			if set < after.Spec.Sets() && after.SetState(set) != v1alpha1.SetRemoved {
				after.Spec.RemovedSets = append(after.Spec.RemovedSets, int32(set))
			}
		}
		_, err := kube.Patch(ctx, p.Live, before, after)
		return err
	})
	if err != nil {
		return err
	}
	return p.putSets(ctx, v1alpha1.SetRemoved, sets...)
}
