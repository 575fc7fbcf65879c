package install

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// CheckUnused says why Stowage cannot go yet. It only reads, and needs no more than the operator's rights.
func CheckUnused(ctx context.Context, c client.Reader) error {
	return errors.Join(checkRemovals(ctx, c), checkPools(ctx, c), checkOperations(ctx, c), checkLayouts(ctx, c))
}

// checkRemovals refuses to leave an OSD half removed, with no one to finish it.
func checkRemovals(ctx context.Context, c client.Reader) error {
	var removals v1alpha1.OSDRemovalList
	if err := c.List(ctx, &removals); err != nil && !meta.IsNoMatchError(err) {
		return fmt.Errorf("look for unfinished OSD removals: %w", err)
	}
	for _, removal := range removals.Items {
		if !removal.Finished() {
			return fmt.Errorf("OSDRemoval %s is unfinished, and would stay so without the operator; let it end or stop it first", removal.Name)
		}
	}
	return nil
}

// checkPools refuses to take the credentials and the driver from under a pool.
func checkPools(ctx context.Context, c client.Reader) error {
	var pools v1alpha1.StoragePoolList
	if err := c.List(ctx, &pools); err != nil && !meta.IsNoMatchError(err) {
		return fmt.Errorf("look for pools: %w", err)
	}
	if len(pools.Items) > 0 {
		return fmt.Errorf("pool %s cannot serve without Stowage; first run `stowage pool rm %[1]s --wait`, which keeps the data on its bricks", pools.Items[0].Name)
	}
	return nil
}

// checkOperations covers an adoption or an import that has yet to make its pool, and may have stopped Kadalu's servers.
func checkOperations(ctx context.Context, c client.Reader) error {
	var operations v1alpha1.PoolOperationList
	if err := c.List(ctx, &operations); err != nil && !meta.IsNoMatchError(err) {
		return fmt.Errorf("look for unfinished pool operations: %w", err)
	}
	for _, operation := range operations.Items {
		if !operation.Finished() {
			return fmt.Errorf("PoolOperation %s is unfinished, and would stay so without the operator; let it end or delete it first", operation.Name)
		}
	}
	return nil
}

// checkLayouts refuses to leave containers confined, with no keeper to give them their CPUs back.
func checkLayouts(ctx context.Context, c client.Reader) error {
	var layouts v1alpha1.CoreLayoutList
	if err := c.List(ctx, &layouts); err != nil && !meta.IsNoMatchError(err) {
		return fmt.Errorf("look for core layouts: %w", err)
	}
	if len(layouts.Items) > 0 {
		return fmt.Errorf("CoreLayout %s would leave containers confined to its pools; first run `stowage cores rm %[1]s --wait`", layouts.Items[0].Name)
	}
	return nil
}
