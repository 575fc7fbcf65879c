package pool

import (
	"fmt"
	"slices"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// HasLayout tells whether a pool has this type and these bricks.
func HasLayout(pool *v1alpha1.StoragePool, layout v1alpha1.PoolLayout) bool {
	return pool.Spec.Type == layout.Type && slices.Equal(pool.Spec.Bricks, layout.Bricks)
}

// Announce puts into a pool's status the layout that its spec may take next.
func Announce(pool *v1alpha1.StoragePool, layout v1alpha1.PoolLayout) {
	settleLayout(pool)
	pool.Status.NextLayout = &layout
}

// settleLayout counts an announced layout once the spec has it. The bricks that it added are then joining.
func settleLayout(pool *v1alpha1.StoragePool) {
	status := &pool.Status
	if status.NextLayout == nil || !HasLayout(pool, *status.NextLayout) {
		return
	}
	status.NextLayout = nil
	status.LayoutRevision++
	for len(status.Bricks) < len(pool.Spec.Bricks) {
		added := unseen()
		added.Joining = true
		status.Bricks = append(status.Bricks, *added)
	}
}

// CheckSpread is the schema's rule on shared nodes, for a layout that the schema will see only later.
func CheckSpread(spec *v1alpha1.StoragePoolSpec) error {
	if node := spec.SharedNode(); node != "" && !spec.AllowSharedNodes {
		return fmt.Errorf("two members of one set would be on %s, and fail together; use another node, or set the pool's allowSharedNodes", node)
	}
	return nil
}
