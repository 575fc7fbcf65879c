package osd

import (
	"context"
	"errors"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	kubeclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/client"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/printable"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/internal/settings"
)

// Reconciler carries OSDRemovals through their steps. It has one worker, since
// a removal takes its turn and its disks by looking at all the others.
type Reconciler struct {
	// Live must not read from a cache.
	Live     kubeclient.Client
	Settings settings.Settings
	Connect  func(ctx context.Context, user client.User, clusterNamespace string) (*client.Client, error)
	Events   events.EventRecorder
	Now      func() time.Time
}

// Register adds the controller to a manager.
func Register(mgr manager.Manager, live kubeclient.Client, installed settings.Settings) error {
	r := &Reconciler{
		Live: live, Settings: installed, Events: mgr.GetEventRecorder("stowage-osd-removal"), Now: time.Now,
		Connect: func(ctx context.Context, user client.User, clusterNamespace string) (*client.Client, error) {
			return user.Connect(ctx, mgr.GetConfig(), live, installed.Namespace, clusterNamespace)
		},
	}
	return r.register(mgr)
}

func (r *Reconciler) register(mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).
		For(&v1alpha1.OSDRemoval{}, builder.WithPredicates(reconcile.SpecChanged)).
		Owns(&batchv1.Job{}).
		Watches(&appsv1.Deployment{}, handler.EnqueueRequestsFromMapFunc(removalOfDeployment)).
		Watches(&v1alpha1.StorageNode{}, handler.EnqueueRequestsFromMapFunc(removalsOnNode(mgr.GetCache()))).
		Complete(r)
}

func request(name string) ctrl.Request {
	return ctrl.Request{NamespacedName: kubeclient.ObjectKey{Name: name}}
}

func removalOfDeployment(_ context.Context, object kubeclient.Object) []ctrl.Request {
	deployment, _ := object.(*appsv1.Deployment)
	id, err := strconv.ParseInt(object.GetLabels()[rook.OSDIDLabel], 10, 32)
	if err != nil {
		return nil
	}
	return []ctrl.Request{request(v1alpha1.OSDRemovalName(int32(id), osdUUID(deployment)))}
}

func removalsOnNode(cache kubeclient.Reader) handler.MapFunc {
	return func(ctx context.Context, node kubeclient.Object) []ctrl.Request {
		removals, err := List(ctx, cache, "")
		if err != nil {
			log.FromContext(ctx).Error(err, "cannot list removals; they notice the change at their next poll")
		}
		var requests []ctrl.Request
		for _, removal := range removals {
			if removal.Status.DestroyedAt != nil && !removal.Finished() && removal.Status.OSD.Node == node.GetName() {
				requests = append(requests, request(removal.Name))
			}
		}
		return requests
	}
}

// Reconcile runs steps until one has to wait. Each step is stored before it runs.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	removal, err := get[v1alpha1.OSDRemoval](ctx, r.Live, "", request.Name)
	if removal == nil {
		return ctrl.Result{}, err
	}
	for {
		p := newPass(r, removal)
		next, err := p.run(ctx)
		stop, stopped := errors.AsType[*pause](err)
		switch {
		case errors.Is(err, errDeleted):
			return ctrl.Result{}, nil
		case apierrors.IsConflict(err):
			return ctrl.Result{RequeueAfter: pollFast}, nil
		case err == nil:
			removal.Status.Step, removal.Status.StepSince = next, new(metav1.NewTime(r.Now()))
			stop = &pause{Outcome: reconcile.Waiting(ReasonWorking, "osd.%d: %s", removal.Spec.OSDID, next)}
			r.Events.Eventf(removal, nil, corev1.EventTypeNormal, string(next), "Advance", "%s", stop.Message)
		case !stopped:
			log.FromContext(ctx).Error(err, "step failed", "step", removal.Status.Step)
			stop = &pause{reconcile.Waiting(ReasonRetrying, "%v", err), pollRetry}
		}
		if stop.Record(&removal.Status.Conditions, removal.Generation, r.Now()) && stop.Condition == v1alpha1.ConditionStalled {
			r.Events.Eventf(removal, nil, corev1.EventTypeWarning, stop.Reason, "Stall", "%s", printable.Note(stop.Message))
		}
		if saveErr := p.save(ctx); saveErr != nil || err != nil {
			if apierrors.IsConflict(saveErr) {
				return ctrl.Result{RequeueAfter: pollFast}, nil
			}
			return requeue(stop.after, kubeclient.IgnoreNotFound(saveErr))
		}
	}
}

func requeue(after time.Duration, err error) (ctrl.Result, error) {
	if err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: after}, nil
}
