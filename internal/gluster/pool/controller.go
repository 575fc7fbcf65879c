package pool

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/printable"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/internal/settings"
)

// Finalizer keeps a deleted pool until its volumes and pods are gone.
const Finalizer = "stowage.dev/pool"

const (
	// workers keep a pool whose bricks do not answer from delaying the others.
	workers = 16

	busyInterval = 2 * time.Second
	restInterval = 10 * time.Second
)

// Reconciler runs StoragePools.
type Reconciler struct {
	// Live must not read from a cache.
	Live     client.Client
	Settings settings.Settings
	Bricks   Bricks
	Others   OtherUsers
	Events   events.EventRecorder
	Now      func() time.Time
}

// intentChanged notices what an operation asks for through the status.
var intentChanged = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	return !slices.EqualFunc(e.ObjectOld.(*v1alpha1.StoragePool).Status.Bricks, e.ObjectNew.(*v1alpha1.StoragePool).Status.Bricks,
		func(a, b v1alpha1.BrickStatus) bool { return a.Stopped == b.Stopped && a.Generation == b.Generation })
}}

// Register adds the controller to a manager.
func (r *Reconciler) Register(mgr manager.Manager) error {
	itsPool := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, pod client.Object) []ctrl.Request {
		return []ctrl.Request{{NamespacedName: client.ObjectKey{Name: pod.GetLabels()[v1alpha1.PoolLabel]}}}
	})
	ofBricks := predicate.NewPredicateFuncs(func(pod client.Object) bool { return BrickLabels().AsSelector().Matches(labels.Set(pod.GetLabels())) })
	return builder.ControllerManagedBy(mgr).Named("pool").
		For(&v1alpha1.StoragePool{}, builder.WithPredicates(predicate.Or[client.Object](reconcile.SpecChanged, predicate.AnnotationChangedPredicate{}, intentChanged, setStatesChanged))).
		// A budget must close as soon as a brick's pod goes, not at the next look.
		Watches(&corev1.Pod{}, itsPool, builder.WithPredicates(ofBricks)).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	pool := &v1alpha1.StoragePool{}
	if err := r.Live.Get(ctx, request.NamespacedName, pool); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	deleted := pool.DeletionTimestamp != nil
	if deleted && !controllerutil.ContainsFinalizer(pool, Finalizer) {
		return ctrl.Result{}, nil
	}
	if err := r.changeFinalizer(ctx, pool, controllerutil.AddFinalizer); err != nil {
		return ctrl.Result{}, err
	}
	p := &pass{
		Reconciler: r, pool: pool, saved: pool.DeepCopy(), objects: objects{pool, r.Settings},
		unfit: map[int]string{},
	}
	startStatus(pool)
	if !deleted {
		outcome, err := p.run(ctx)
		return p.report(ctx, outcome, err)
	}
	outcome, gone, err := p.dismantle(ctx)
	if gone {
		return ctrl.Result{}, client.IgnoreNotFound(r.changeFinalizer(ctx, pool, controllerutil.RemoveFinalizer))
	}
	return p.report(ctx, outcome, err)
}

func (r *Reconciler) changeFinalizer(ctx context.Context, pool *v1alpha1.StoragePool, change func(client.Object, string) bool) error {
	before := pool.DeepCopy()
	change(pool, Finalizer)
	_, err := kube.Patch(ctx, r.Live, before, pool)
	return err
}

// report stores the outcome. A failure is not returned, because the growing delay
// before each retry would leave the bricks unwatched for many minutes.
func (p *pass) report(ctx context.Context, outcome reconcile.Outcome, err error) (ctrl.Result, error) {
	if taken, ok := errors.AsType[nameTakenError](err); ok {
		outcome = reconcile.Stalled(ReasonNameTaken, "%v", taken)
	} else if err != nil && !apierrors.IsConflict(err) {
		log.FromContext(ctx).Error(err, "a step failed")
		outcome = reconcile.Waiting(ReasonFailed, "%v", err)
	} else if err != nil {
		return ctrl.Result{RequeueAfter: busyInterval}, nil
	}
	transition := outcome.Record(&p.pool.Status.Conditions, p.pool.Generation, p.Now())
	if err := p.save(ctx); apierrors.IsConflict(err) {
		return ctrl.Result{RequeueAfter: busyInterval}, nil
	} else if err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if transition {
		kind := corev1.EventTypeWarning
		if outcome.Reason == ReasonHealthy || outcome.Reason == ReasonCreating || outcome.Reason == ReasonStopping {
			kind = corev1.EventTypeNormal
		}
		p.Events.Eventf(p.pool, nil, kind, outcome.Reason, "Reconcile", "%s", printable.Note(outcome.Message))
	}
	if outcome.Condition == v1alpha1.ConditionReconciling && outcome.Reason != ReasonVolumesRemain {
		return ctrl.Result{RequeueAfter: busyInterval}, nil
	}
	return ctrl.Result{RequeueAfter: restInterval}, nil
}
