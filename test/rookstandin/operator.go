// Package rookstandin stands in for Rook's operator in the lab. It runs real Ceph
// monitors, managers and OSDs from a CephCluster, serves CephClients, and shares
// those habits of Rook that can hurt Stowage. docs/lab.md lists where it differs.
package rookstandin

import (
	"context"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
)

// A Release is the Rook that the stand-in plays.
type Release string

const (
	// V118 never gives a destroyed id to a new disk.
	V118 Release = "v1.18.11"
	// V121 replaces an OSD whose Deployment is annotated for it.
	V121 Release = "v1.21.0"
)

const (
	// Image is the Ceph image with the stand-in's program added.
	Image = "localhost/rook-standin:1"
	// ServiceAccount runs the operator and its prepare Jobs.
	ServiceAccount = "rook-ceph-system"

	program = "/usr/local/bin/rookstandin"
	// retryAfter leaves a failure in sight for a while before the next attempt replaces its Job.
	retryAfter = 30 * time.Second
)

type operator struct {
	// Client reads live.
	client.Client
	release Release
	// configured holds the Ceph options that this process has set, by namespace.
	configured map[string]cephConfig
}

// Run is the operator role.
func Run(ctx context.Context, release Release) error {
	cfg, err := config.GetConfig()
	if err != nil {
		return err
	}
	live, err := client.New(cfg, client.Options{FieldOwner: "rook"})
	if err != nil {
		return err
	}
	mgr, err := manager.New(cfg, manager.Options{Metrics: metricsserver.Options{BindAddress: "0"}})
	if err != nil {
		return err
	}
	o := &operator{Client: live, release: release, configured: map[string]cephConfig{}}
	watch := func(name string, kind rook.Kind) *builder.Builder {
		return builder.ControllerManagedBy(mgr).Named(name).For(kind.New("", ""), builder.WithPredicates(predicate.GenerationChangedPredicate{}))
	}
	err = errors.Join(
		// Nothing else starts an orchestration: not a new disk, not a changed Deployment or taint, and no timer.
		builder.ControllerManagedBy(mgr).Named("cluster").For(rook.KindCluster.New("", ""), builder.WithPredicates(heeded)).
			Owns(&appsv1.Deployment{}, builder.WithPredicates(deleted)).
			Watches(&corev1.Node{}, handler.EnqueueRequestsFromMapFunc(o.clustersOnAllNodes), builder.WithPredicates(nodeJoined)).
			Complete(o.onCluster(o.orchestrate)),
		watch("status", rook.KindCluster).Complete(o.onCluster(o.checkStatus)),
		watch("client", rook.KindClient).Owns(&corev1.Secret{}, builder.WithPredicates(deleted)).Complete(reconcile.Func(o.serveClient)),
	)
	if release == V121 {
		err = errors.Join(err, watch("replace", rook.KindCluster).Complete(o.onCluster(o.replaceOSDs)))
	}
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// heeded passes a change of the spec unless a label pauses Rook. Only the fence's removal makes up for what was missed.
var heeded = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	if fenced(e.ObjectOld) != fenced(e.ObjectNew) {
		return true
	}
	return e.ObjectNew.GetLabels()["do_not_reconcile"] != "true" && e.ObjectOld.GetGeneration() != e.ObjectNew.GetGeneration()
}}

func fenced(object client.Object) bool {
	_, has := object.GetLabels()[doNotReconcile]
	return has
}

var deleted = predicate.Funcs{
	CreateFunc: func(event.CreateEvent) bool { return false },
	UpdateFunc: func(event.UpdateEvent) bool { return false },
}

var nodeJoined = predicate.Funcs{
	CreateFunc: func(e event.CreateEvent) bool { return !e.IsInInitialList },
	DeleteFunc: func(event.DeleteEvent) bool { return false },
	UpdateFunc: func(event.UpdateEvent) bool { return false },
}

func (o *operator) clustersOnAllNodes(ctx context.Context, _ client.Object) []reconcile.Request {
	list := rook.KindCluster.NewList()
	if o.List(ctx, list) != nil {
		return nil
	}
	var requests []reconcile.Request
	for i := range list.Items {
		if c, err := o.view(&list.Items[i]); err == nil && c.Spec.Storage.UseAllNodes {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(c.object)})
		}
	}
	return requests
}

// onCluster makes a reconciler of a step, which says when to run it again, if at all.
func (o *operator) onCluster(step func(context.Context, *cluster) (time.Duration, error)) reconcile.Func {
	return func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		object := rook.KindCluster.New(request.Namespace, request.Name)
		if err := o.Get(ctx, request.NamespacedName, object); err != nil {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
		c, err := o.view(object)
		if err != nil {
			return reconcile.Result{}, err
		}
		again, err := step(ctx, c)
		return reconcile.Result{RequeueAfter: again}, err
	}
}
