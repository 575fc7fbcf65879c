// Package controller works each CoreLayout out for its nodes, and runs a keeper on those.
package controller

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cores/keeper"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/printable"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/internal/settings"
)

// finalizer keeps a layout until its nodes have let go of it.
const finalizer = "stowage.dev/release-cores"

// Reconciler looks at all layouts at once, since two may select one node. All requests are the same one.
type Reconciler struct {
	// Live must not read from a cache.
	Live client.Client
	// Cache, if set, serves the lists of Nodes and StorageNodes. It says which nodes to read live and change.
	Cache    client.Reader
	Settings settings.Settings
	// CephNamespaces lists the namespaces that have a CephCluster, sorted.
	CephNamespaces func(context.Context) ([]string, error)
	Events         events.EventRecorder
}

// Register adds the controller to a manager.
func (r *Reconciler) Register(mgr manager.Manager) error {
	all := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []ctrl.Request {
		return []ctrl.Request{{NamespacedName: client.ObjectKey{Name: "cores"}}}
	})
	cores := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return !equality.Semantic.DeepEqual(relevant(e.ObjectOld), relevant(e.ObjectNew))
	}}
	labelled := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool { return !maps.Equal(e.ObjectOld.GetLabels(), e.ObjectNew.GetLabels()) }}
	with := func(key, value string) predicate.Predicate {
		return predicate.NewPredicateFuncs(func(o client.Object) bool { return o.GetLabels()[key] == value })
	}
	return builder.ControllerManagedBy(mgr).Named("core-layouts").
		WithOptions(controller.Options{SkipNameValidation: new(true)}).
		Watches(&v1alpha1.CoreLayout{}, all, builder.WithPredicates(reconcile.SpecChanged)).
		Watches(&v1alpha1.StorageNode{}, all, builder.WithPredicates(cores)).
		Watches(&corev1.Node{}, all, builder.WithPredicates(labelled)).
		Watches(&appsv1.DaemonSet{}, all, builder.WithPredicates(with(settings.ComponentLabel, keeper.Component))).
		// Rook's kinds may not exist yet, so a new cluster is noticed by its first OSD.
		Watches(&appsv1.Deployment{}, all, builder.WithPredicates(with("app", "rook-ceph-osd"), reconcile.SpecChanged)).
		Complete(r)
}

// relevant is the part of a StorageNode that a pass goes by. Holders come and go far more often.
func relevant(object client.Object) v1alpha1.StorageNode {
	node := object.(*v1alpha1.StorageNode)
	part := v1alpha1.StorageNode{Spec: v1alpha1.StorageNodeSpec{Cores: node.Spec.Cores}, Status: v1alpha1.StorageNodeStatus{Topology: node.Status.Topology}}
	if report := node.Status.Cores; report != nil {
		part.Status.Cores = &v1alpha1.NodeCores{Observed: report.Observed, State: report.State, Message: report.Message, Problems: report.Problems}
	}
	return part
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
	var layouts v1alpha1.CoreLayoutList
	if err := r.Live.List(ctx, &layouts); err != nil {
		return ctrl.Result{}, err
	}
	if len(layouts.Items) == 0 {
		// Keepers without a layout are left by one whose finalizer was taken off by hand.
		daemons := keepers(r.Settings)
		if err := r.Live.Get(ctx, client.ObjectKeyFromObject(daemons), daemons); err != nil {
			return ctrl.Result{}, client.IgnoreNotFound(err)
		}
	}
	err := r.pass(ctx, layouts.Items)
	if apierrors.IsConflict(err) {
		return ctrl.Result{RequeueAfter: 100 * time.Millisecond}, nil
	} else if err != nil {
		return ctrl.Result{}, err
	}
	// Nothing tells us when a Node's taints or allocatable CPU change.
	return ctrl.Result{RequeueAfter: time.Minute}, nil
}

func (r *Reconciler) pass(ctx context.Context, layouts []v1alpha1.CoreLayout) (err error) {
	needed := false
	for i := range layouts {
		if layout := &layouts[i]; layout.DeletionTimestamp == nil {
			needed = true
			if err := r.edit(ctx, layout, func() { controllerutil.AddFinalizer(layout, finalizer) }); err != nil {
				return err
			}
		}
	}
	w := world{layouts: layouts}
	var pods corev1.PodList
	w.cephNamespaces, err = r.CephNamespaces(ctx)
	if err := errors.Join(err, r.Live.List(ctx, &pods, client.InNamespace(r.Settings.Namespace), client.MatchingLabels(settings.Labels(keeper.Component)))); err != nil {
		return err
	}
	w.absent = absentKeepers(pods.Items)
	visited, err := r.visitAll(ctx, w, cmp.Or[client.Reader](r.Cache, r.Live))
	leaves := func(l v1alpha1.CoreLayout) bool {
		return l.DeletionTimestamp != nil && len(visited.states[l.Name]) == 0
	}
	if err == nil && r.Cache != nil && (!needed && !visited.assigned || slices.ContainsFunc(layouts, leaves)) {
		// A cache may not show yet that a node has been given cores.
		visited, err = r.visitAll(ctx, w, r.Live)
	}
	if err != nil {
		return err
	}
	failures := visited.failures
	if needed || visited.assigned {
		failures = append(failures, kube.Apply(ctx, r.Live, keepers(r.Settings)))
	} else if len(failures) == 0 {
		failures = append(failures, client.IgnoreNotFound(r.Live.Delete(ctx, keepers(r.Settings))))
	}
	clean := errors.Join(failures...) == nil
	for i := range layouts {
		failures = append(failures, r.report(ctx, &layouts[i], visited.states[layouts[i].Name], clean))
	}
	return errors.Join(failures...)
}

// report writes a layout's status, or lets a deleted one go once a clean pass has found it on no node.
func (r *Reconciler) report(ctx context.Context, layout *v1alpha1.CoreLayout, nodes []v1alpha1.CoreLayoutNode, clean bool) error {
	if layout.DeletionTimestamp != nil && len(nodes) == 0 {
		if !clean {
			return nil
		}
		return client.IgnoreNotFound(r.edit(ctx, layout, func() { controllerutil.RemoveFinalizer(layout, finalizer) }))
	}
	before := layout.DeepCopy()
	layout.Status.Nodes = nodes
	result := outcome(layout)
	shorten(nodes)
	transition := result.Record(&layout.Status.Conditions, layout.Generation, time.Now())
	if err := reconcile.PatchStatus(ctx, r.Live, before, layout); err != nil || !transition {
		return err
	}
	kind := corev1.EventTypeNormal
	if result.Condition == v1alpha1.ConditionStalled {
		kind = corev1.EventTypeWarning
	}
	r.Events.Eventf(layout, nil, kind, result.Reason, "Reconcile", "%s", printable.Note(result.Message))
	return nil
}

// edit writes what change did to an object, unless the object has changed since the pass read it.
func (r *Reconciler) edit(ctx context.Context, object client.Object, change func()) error {
	before := object.DeepCopyObject().(client.Object)
	change()
	_, err := kube.Patch(ctx, r.Live, before, object)
	return err
}
