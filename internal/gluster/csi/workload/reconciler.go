package workload

import (
	"context"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/internal/settings"
)

// Reconciler keeps the driver's objects in step with the pools. All requests are the same one.
type Reconciler struct {
	// Live must not read from a cache.
	Live     client.Client
	Settings settings.Settings
}

// Register adds the controller to a manager.
func (r *Reconciler) Register(mgr manager.Manager) error {
	all := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []ctrl.Request {
		return []ctrl.Request{{NamespacedName: client.ObjectKey{Name: v1alpha1.PoolDriver}}}
	})
	startsServing := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return hasServed(e.ObjectOld.(*v1alpha1.StoragePool)) != hasServed(e.ObjectNew.(*v1alpha1.StoragePool))
	}}
	ours := builder.WithPredicates(reconcile.SpecChanged, predicate.NewPredicateFuncs(func(o client.Object) bool {
		return o.GetName() == v1alpha1.PoolDriver || slices.Contains([]string{Provisioner, NodePlugin, MountHolder}, o.GetLabels()["app.kubernetes.io/component"])
	}))
	return builder.ControllerManagedBy(mgr).Named("csi-driver").
		WithOptions(controller.Options{SkipNameValidation: new(true)}).
		Watches(&v1alpha1.StoragePool{}, all, builder.WithPredicates(predicate.Or[client.Object](startsServing, reconcile.SpecChanged))).
		Watches(&storagev1.CSIDriver{}, all, ours).
		Watches(&appsv1.Deployment{}, all, ours).
		Watches(&appsv1.DaemonSet{}, all, ours).
		Complete(r)
}

// hasServed tells that a pool has its client Secret, for which a holder would wait with a growing back-off.
func hasServed(pool *v1alpha1.StoragePool) bool {
	return pool.Status.Health != "" && pool.Status.Health != v1alpha1.PoolCreating
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
	// A pool that is being deleted stays listed for as long as it has a volume.
	var pools v1alpha1.StoragePoolList
	if err := r.Live.List(ctx, &pools); err != nil {
		return ctrl.Result{}, err
	}
	failures := []error{r.pruneHolders(ctx, pools.Items)}
	for _, object := range []client.Object{driver(), provisioner(r.Settings), nodePlugin(r.Settings)} {
		if len(pools.Items) > 0 {
			failures = append(failures, kube.Apply(ctx, r.Live, object))
		} else {
			failures = append(failures, client.IgnoreNotFound(r.Live.Delete(ctx, object)))
		}
	}
	for _, pool := range pools.Items {
		if hasServed(&pool) && !pool.Spec.Suspend {
			failures = append(failures, kube.Apply(ctx, r.Live, holder(r.Settings, &pool)))
		}
	}
	return ctrl.Result{}, errors.Join(failures...)
}

// pruneHolders stands in for owner references, by which a foreground deletion would take a holder from under its pods.
func (r *Reconciler) pruneHolders(ctx context.Context, pools []v1alpha1.StoragePool) error {
	var holders appsv1.DaemonSetList
	err := r.Live.List(ctx, &holders, client.InNamespace(r.Settings.Namespace), client.MatchingLabels(settings.Labels(MountHolder)))
	for _, holder := range holders.Items {
		if !slices.ContainsFunc(pools, func(pool v1alpha1.StoragePool) bool { return pool.Name == holder.Labels[v1alpha1.PoolLabel] }) {
			err = errors.Join(err, client.IgnoreNotFound(r.Live.Delete(ctx, &holder)))
		}
	}
	return err
}
