package operator

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// cacheOptions limits what the operator watches to its own workloads and Rook's OSDs.
func cacheOptions(namespace string) cache.Options {
	oursAndRooks := func(app string) cache.ByObject {
		return cache.ByObject{Namespaces: map[string]cache.Config{
			namespace:           {LabelSelector: labels.Everything()},
			cache.AllNamespaces: {LabelSelector: labels.SelectorFromSet(labels.Set{"app": app})},
		}}
	}
	return cache.Options{
		SyncPeriod:       new(reconcile.Resync),
		DefaultTransform: cache.TransformStripManagedFields(),
		ByObject: map[client.Object]cache.ByObject{
			&appsv1.DaemonSet{}:  {Namespaces: map[string]cache.Config{namespace: {}}},
			&appsv1.Deployment{}: oursAndRooks(rook.OSDApp),
			&batchv1.Job{}:       oursAndRooks(rook.PrepareApp),
			&corev1.Pod{}:        {Namespaces: map[string]cache.Config{namespace: {LabelSelector: pool.BrickLabels().AsSelector()}}},
		},
	}
}
