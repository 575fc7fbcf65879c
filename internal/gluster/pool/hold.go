package pool

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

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
