package pool

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// AwaitEveryBrick says what keeps a pool from serving with all its bricks, or nothing.
func AwaitEveryBrick(pool *v1alpha1.StoragePool) string {
	for _, m := range Members(pool) {
		if m.Status.State != v1alpha1.BrickUp {
			return fmt.Sprintf("waiting for %s: %s", m, m.Status.Message)
		}
	}
	return AwaitServing(pool)
}

// AwaitServing says what keeps a pool from serving, or nothing.
func AwaitServing(pool *v1alpha1.StoragePool) string {
	if pool.Serving() {
		return ""
	}
	if said, current := reconcile.Read(pool.Status.Conditions, pool.Generation); current {
		return "waiting for the pool: " + said.Message
	}
	return "waiting for the pool"
}

// ReleaseVolumes ends the hold with which an adopted or imported pool is made.
func ReleaseVolumes(ctx context.Context, live client.Client, name string) error {
	pool := &v1alpha1.StoragePool{ObjectMeta: metav1.ObjectMeta{Name: name}}
	_, err := kube.Update(ctx, live, pool, func() error {
		delete(pool.Annotations, v1alpha1.HoldVolumesAnnotation)
		return nil
	})
	return err
}
