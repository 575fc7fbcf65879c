package overview

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// Pool sums up a StoragePool.
type Pool struct {
	Name          string              `json:"name"`
	Type          v1alpha1.PoolType   `json:"type"`
	Health        v1alpha1.PoolHealth `json:"health"`
	CapacityBytes int64               `json:"capacity_bytes"`
	FreeBytes     int64               `json:"free_bytes"`
}

// AddPools adds the StoragePools, and notes those that are not ready or are nearly full.
func (r *Report) AddPools(ctx context.Context, c client.Reader) error {
	var pools v1alpha1.StoragePoolList
	if err := c.List(ctx, &pools); err != nil && !meta.IsNoMatchError(err) {
		return err
	}
	for _, pool := range pools.Items {
		status := pool.Status
		r.Pools = append(r.Pools, Pool{pool.Name, pool.Spec.Type, cmp.Or(status.Health, v1alpha1.PoolCreating), status.CapacityBytes, status.FreeBytes})
		if said, _ := reconcile.Read(status.Conditions, pool.Generation); said.Condition != v1alpha1.ConditionReady {
			r.Note("pool "+pool.Name, cmp.Or(said.Message, reconcile.Unseen))
		}
		// A file lives on one set, so a full set fails writes whatever room the others have.
		if slices.ContainsFunc(status.Sets, func(set v1alpha1.SetStatus) bool { return set.FreeBytes < set.CapacityBytes/10 }) {
			r.Note("pool "+pool.Name, "a set is over 90% full; delete files, or run `stowage volume purge-archived`")
		}
	}
	return nil
}
