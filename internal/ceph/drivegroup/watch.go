package drivegroup

import (
	"context"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// Register adds the controller to a manager, which gives it its Cache and Events.
func (r *Reconciler) Register(mgr manager.Manager) error {
	r.Cache, r.Events = mgr.GetCache(), mgr.GetEventRecorder("stowage-drivegroup")
	request := func(namespace string) ctrl.Request {
		return ctrl.Request{NamespacedName: client.ObjectKey{Name: namespace}}
	}
	// withGroups asks for the clusters that have groups: the object's own, or all for an object without a namespace.
	withGroups := func(ctx context.Context, object client.Object) []ctrl.Request {
		var groups v1alpha1.DriveGroupList
		if err := r.Cache.List(ctx, &groups, client.UnsafeDisableDeepCopy); err != nil {
			ctrl.LoggerFrom(ctx).Error(err, "cannot list the drive groups")
		}
		var requests []ctrl.Request
		for i := range groups.Items {
			if namespace := groups.Items[i].Spec.ClusterNamespace; object.GetNamespace() == "" || object.GetNamespace() == namespace {
				requests = append(requests, request(namespace))
			}
		}
		return requests
	}
	// A cluster without groups gets a pass too, for the claims of a group deleted while no operator ran.
	aroundCluster := func(ctx context.Context, cluster client.Object) []ctrl.Request {
		return append(withGroups(ctx, &corev1.Node{}), request(cluster.GetNamespace()))
	}
	// The last group may have been deleted before the cache showed its claims, which must still be released.
	aroundDisks := func(ctx context.Context, node client.Object) []ctrl.Request {
		requests := withGroups(ctx, node)
		ofAGroup := func(c v1alpha1.Claim) bool { return c.Kind == v1alpha1.ClaimDriveGroup }
		if len(requests) > 0 || !slices.ContainsFunc(node.(*v1alpha1.StorageNode).Spec.Claims, ofAGroup) {
			return requests
		}
		clusters, err := rook.ListClusters(ctx, r.Cache)
		if err != nil {
			ctrl.LoggerFrom(ctx).Error(err, "cannot list the clusters")
		}
		for _, cluster := range clusters {
			requests = append(requests, request(cluster.GetNamespace()))
		}
		return requests
	}
	ofGroup := func(_ context.Context, object client.Object) []ctrl.Request {
		return []ctrl.Request{request(object.(*v1alpha1.DriveGroup).Spec.ClusterNamespace)}
	}
	enqueue := handler.EnqueueRequestsFromMapFunc
	return builder.ControllerManagedBy(mgr).Named("drivegroup").
		Watches(&v1alpha1.DriveGroup{}, enqueue(ofGroup), builder.WithPredicates(reconcile.SpecChanged)).
		Watches(rook.KindCluster.New("", ""), enqueue(aroundCluster), builder.WithPredicates(predicate.Or[client.Object](
			reconcile.SpecChanged, predicate.LabelChangedPredicate{}, predicate.AnnotationChangedPredicate{}))).
		Watches(&v1alpha1.StorageNode{}, enqueue(aroundDisks), builder.WithPredicates(predicate.Funcs{UpdateFunc: disksChanged})).
		Watches(&corev1.Node{}, enqueue(withGroups), builder.WithPredicates(predicate.Funcs{UpdateFunc: placementChanged})).
		Watches(&appsv1.Deployment{}, enqueue(withGroups)).
		Watches(&batchv1.Job{}, enqueue(withGroups)).
		Complete(r)
}

func disksChanged(e event.UpdateEvent) bool {
	return !sameDisks(e.ObjectOld.(*v1alpha1.StorageNode), e.ObjectNew.(*v1alpha1.StorageNode))
}

// placementChanged passes over a Node's heartbeats.
func placementChanged(e event.UpdateEvent) bool {
	before, after := e.ObjectOld.(*corev1.Node), e.ObjectNew.(*corev1.Node)
	return !maps.Equal(before.Labels, after.Labels) || !equality.Semantic.DeepEqual(before.Spec, after.Spec) ||
		inventory.StatusOf(before) != inventory.StatusOf(after)
}
