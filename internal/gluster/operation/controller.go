package operation

import (
	"context"
	"errors"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/nodetask"
	"github.com/stowage-dev/stowage/internal/printable"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// Finalizer keeps a deleted operation until it has let go of its pool.
const Finalizer = "stowage.dev/operation"

const (
	workers         = 8
	busyInterval    = 2 * time.Second
	stalledInterval = 5 * time.Second
)

// Reconciler runs PoolOperations.
type Reconciler struct {
	Cluster
	Events events.EventRecorder
}

// Register adds the controller to a manager.
func (r *Reconciler) Register(mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).Named("pool-operation").
		For(&v1alpha1.PoolOperation{}, builder.WithPredicates(reconcile.SpecChanged)).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	op := &v1alpha1.PoolOperation{}
	if err := r.Live.Get(ctx, request.NamespacedName, op); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	p := &Pass{Cluster: r.Cluster, Op: op, saved: op.DeepCopy()}
	if (op.Finished() || op.DeletionTimestamp != nil) && !controllerutil.ContainsFinalizer(op, Finalizer) {
		return ctrl.Result{}, nil
	}
	visit := p.advance
	if op.Finished() || op.DeletionTimestamp != nil {
		visit = p.leave
	}
	outcome, err := visit(ctx)
	if outcome == nil && err == nil {
		return ctrl.Result{}, nil
	}
	return r.report(ctx, p, outcome, err)
}

// advance runs steps until one must wait.
func (p *Pass) advance(ctx context.Context) (*reconcile.Outcome, error) {
	if err := p.changeFinalizer(ctx, controllerutil.AddFinalizer); err != nil {
		return nil, err
	}
	if p.Op.Status.Step == "" {
		p.enter(v1alpha1.OperationQueued)
	}
	if p.Op.Spec.Suspend {
		if waiting, err := p.endMovers(ctx, ""); waiting != nil || err != nil {
			return waiting, err
		}
		return new(reconcile.Stalled(ReasonSuspended, "spec.suspend is set, so the operation stays at the step %s", p.Op.Status.Step)), nil
	}
	kind, err := p.load(ctx)
	if err != nil {
		return nil, err
	}
	steps := slices.Concat([]Step{{v1alpha1.OperationQueued, func(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
		_, err := p.plan(ctx, kind)
		return nil, err
	}}}, kind.Steps, []Step{{Name: v1alpha1.OperationDone}})
	at := slices.IndexFunc(steps, func(s Step) bool { return s.Name == p.Op.Status.Step })
	if at < 0 {
		return nil, reconcile.Refusef("this release of Stowage does not know the step %s; upgrade it with `stowage install`", p.Op.Status.Step)
	}
	for ; steps[at].Run != nil; at++ {
		if waiting, err := p.runStep(ctx, steps[at]); waiting != nil || err != nil {
			return waiting, err
		}
		if p.enter(steps[at+1].Name); p.Op.Finished() {
			break // stored together with the condition
		}
		if err := p.Save(ctx); err != nil {
			return nil, err
		}
	}
	return new(reconcile.Ready(v1alpha1.OperationDone, "%s", kind.Done(p))), nil
}

// runStep has the pool to itself, unless the step is only the plan.
func (p *Pass) runStep(ctx context.Context, step Step) (*reconcile.Outcome, error) {
	if waiting, err := p.awaitTurn(ctx); waiting != nil || err != nil {
		return waiting, err
	}
	if p.Op.Started() {
		if waiting, err := p.takePool(ctx); waiting != nil || err != nil {
			return waiting, err
		}
		return step.Run(ctx, p)
	}
	if _, err := step.Run(ctx, p); err != nil {
		return nil, errors.Join(err, p.releasePool(ctx))
	}
	return p.takePool(ctx)
}

func (p *Pass) enter(step string) {
	status := &p.Op.Status
	status.Step, status.StepSince, status.Progress = step, new(metav1.NewTime(p.Now())), nil
}

// leave ends the Jobs of a finished or deleted operation, and lets go of the pool.
func (p *Pass) leave(ctx context.Context) (*reconcile.Outcome, error) {
	kind, err := p.load(ctx)
	poolGone := reconcile.Refused(err)
	if err != nil && !poolGone {
		return nil, err
	}
	// What was to make a pool has work to undo even if another has taken the name. Its Pool is then nil.
	if (!poolGone || kind.MakesPool) && p.Op.Started() && !p.Op.Finished() && kind.Cancel != nil {
		if waiting, err := kind.Cancel(ctx, p); waiting != nil || err != nil {
			return waiting, err
		}
	}
	if waiting, err := p.endJobs(ctx, client.MatchingLabels{v1alpha1.OperationLabel: p.Op.Name}, ""); waiting != nil || err != nil {
		return waiting, err
	}
	if err := p.releasePool(ctx); err != nil {
		return nil, err
	}
	return nil, client.IgnoreNotFound(p.changeFinalizer(ctx, controllerutil.RemoveFinalizer))
}

// endJobs stops the Jobs with these labels, but for the one of this name.
func (p *Pass) endJobs(ctx context.Context, labels client.MatchingLabels, but string) (*reconcile.Outcome, error) {
	var jobs batchv1.JobList
	if err := p.Live.List(ctx, &jobs, client.InNamespace(p.Settings.Namespace), labels); err != nil {
		return nil, err
	}
	for _, job := range jobs.Items {
		if job.Name == but {
			continue
		}
		if gone, err := (nodetask.Runner{Live: p.Live, Settings: p.Settings}).Delete(ctx, job.Name); err != nil {
			return nil, err
		} else if !gone {
			return p.Wait("waiting for Job %s to stop", job.Name)
		}
	}
	return nil, nil
}

func (p *Pass) changeFinalizer(ctx context.Context, change func(client.Object, string) bool) error {
	before := p.Op.DeepCopy()
	change(p.Op, Finalizer)
	_, err := kube.Patch(ctx, p.Live, before, p.Op)
	p.saved = p.Op.DeepCopy()
	return err
}

// report stores the outcome. A failure is shown and tried again at the usual pace.
func (r *Reconciler) report(ctx context.Context, p *Pass, outcome *reconcile.Outcome, err error) (ctrl.Result, error) {
	again := ctrl.Result{RequeueAfter: busyInterval}
	switch {
	case apierrors.IsConflict(err), p.saved.Finished():
		return again, nil
	case reconcile.Refused(err):
		outcome, again.RequeueAfter = new(reconcile.Stalled(ReasonRefused, "%v", err)), stalledInterval
	case err != nil:
		log.FromContext(ctx).Error(err, "a step failed")
		outcome = new(reconcile.Waiting(ReasonFailed, "%v", err))
	}
	transition := outcome.Record(&p.Op.Status.Conditions, p.Op.Generation, r.Now())
	if err := p.Save(ctx); apierrors.IsConflict(err) {
		return again, nil
	} else if err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if transition {
		kind := corev1.EventTypeNormal
		if err != nil {
			kind = corev1.EventTypeWarning
		}
		r.Events.Eventf(p.Op, nil, kind, outcome.Reason, "Reconcile", "%s", printable.Note(outcome.Message))
	}
	if p.Op.Finished() {
		again.RequeueAfter = time.Millisecond
	}
	return again, nil
}
