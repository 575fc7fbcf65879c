package client

import (
	"context"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	kubeclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/internal/settings"
)

// Reconciler keeps a CephClient and a client pod for each CephCluster. A request names the cluster's namespace.
type Reconciler struct {
	// Live must not read from a cache.
	Live     kubeclient.Client
	Settings settings.Settings
}

// Register adds the controller to a manager.
func (r *Reconciler) Register(mgr manager.Manager) error {
	enqueue := func(namespace func(kubeclient.Object) string) handler.EventHandler {
		return handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object kubeclient.Object) []ctrl.Request {
			if name := namespace(object); name != "" {
				return []ctrl.Request{{NamespacedName: kubeclient.ObjectKey{Name: name}}}
			}
			return nil
		})
	}
	return builder.ControllerManagedBy(mgr).Named(component).
		Watches(rook.KindCluster.New("", ""), enqueue(kubeclient.Object.GetNamespace)).
		Watches(&appsv1.Deployment{}, enqueue(func(o kubeclient.Object) string { return o.GetLabels()[clusterLabel] }),
			builder.WithPredicates(reconcile.SpecChanged)).
		Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	namespace := request.Name
	cluster, err := rook.FindCluster(ctx, r.Live, rook.Selector{Namespace: namespace})
	if err != nil && !rook.Absent(err) {
		return ctrl.Result{}, err
	}
	// Rook will not delete a cluster that still has a CephClient. An external cluster has no daemons for us to manage.
	if err != nil || cluster.GetDeletionTimestamp() != nil || cluster.Image() == "" {
		return ctrl.Result{}, r.remove(ctx, namespace)
	}
	if err := errors.Join(Stowage.Ensure(ctx, r.Live, namespace), r.ensurePod(ctx, cluster)); err != nil {
		return ctrl.Result{}, err
	}
	// The operator may read its CephClients by name, but not watch them.
	return ctrl.Result{RequeueAfter: time.Minute}, nil
}

func (r *Reconciler) remove(ctx context.Context, namespace string) error {
	pod := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: r.Settings.Namespace, Name: deploymentName(namespace)}}
	return errors.Join(
		Stowage.Remove(ctx, r.Live, namespace),
		Bootstrap.Remove(ctx, r.Live, namespace),
		kubeclient.IgnoreNotFound(r.Live.Delete(ctx, pod)),
	)
}

func (r *Reconciler) ensurePod(ctx context.Context, cluster rook.Cluster) error {
	var view struct {
		Spec struct {
			Placement map[string]struct {
				Tolerations []corev1.Toleration `json:"tolerations"`
			} `json:"placement"`
		} `json:"spec"`
	}
	if err := rook.Decode(cluster.Unstructured, &view); err != nil {
		return err
	}
	want, err := deployment(r.Settings, cluster.GetNamespace(), cluster.Image(), view.Spec.Placement["all"].Tolerations)
	if err != nil {
		return err
	}
	have := want.DeepCopy()
	_, err = kube.Update(ctx, r.Live, have, func() error {
		if have.Annotations[specAnnotation] != want.Annotations[specAnnotation] {
			metav1.SetMetaDataAnnotation(&have.ObjectMeta, specAnnotation, want.Annotations[specAnnotation])
			have.Spec.Template = want.Spec.Template
		}
		return nil
	})
	if apierrors.IsNotFound(err) {
		return r.Live.Create(ctx, want)
	}
	return err
}
