package osd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubeclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/client"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/nodetask"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// Finalizer makes deleting a removal put its OSD back.
const Finalizer = "stowage.dev/osd-removal"

// Ceph sends no events, so what waits for it polls.
const (
	pollFast  = time.Second
	pollRetry = 5 * time.Second
	pollSlow  = 30 * time.Second
	// pollIdle is for what may last for ever, or has a watch of its own.
	pollIdle = 10 * time.Minute
)

// errDeleted ends the pass of a removal that no longer exists.
var errDeleted = errors.New("the removal was deleted")

// pause ends a pass without ending its step. It travels as an error, so any helper can raise one.
type pause struct {
	reconcile.Outcome
	after time.Duration
}

func (p *pause) Error() string { return p.Message }

func wait(after time.Duration, reason, format string, args ...any) error {
	return &pause{reconcile.Waiting(reason, format, args...), after}
}

func stall(reason, format string, args ...any) error {
	return &pause{reconcile.Stalled(reason, format, args...), pollSlow}
}

type step = v1alpha1.RemovalStep

// pass is one run of one step.
type pass struct {
	*Reconciler
	intent
	removal *v1alpha1.OSDRemoval
	status  *v1alpha1.OSDRemovalStatus
	// stored is the removal as the API server has it.
	stored  *v1alpha1.OSDRemoval
	cluster rook.Cluster
	session *client.Client
}

func newPass(r *Reconciler, removal *v1alpha1.OSDRemoval) *pass {
	return &pass{
		Reconciler: r, intent: intentOf(removal),
		removal: removal, status: &removal.Status, stored: removal.DeepCopy(),
	}
}

// run does the current step, and returns the next one or why there is none yet.
func (p *pass) run(ctx context.Context) (step, error) {
	p.noteLateEdits()
	deleted := p.removal.DeletionTimestamp != nil
	if p.removal.Finished() || deleted && !p.removal.Started() && p.osd == nil {
		return "", p.rest(ctx)
	}
	if p.spec.Suspend && !deleted && !p.spec.Stop {
		return "", &pause{Outcome: reconcile.Stalled(ReasonSuspended, "osd.%d is held at its step; set spec.suspend to false to go on", p.spec.OSDID)}
	}
	if err := p.stillCurrent(ctx); err != nil {
		return "", err
	}
	var err error
	p.cluster, err = rook.FindCluster(ctx, p.Live, rook.Selector{Namespace: p.spec.ClusterNamespace})
	if err != nil && !rook.Absent(err) {
		return "", err
	}
	if next, err := p.detour(ctx, err); next != "" || err != nil {
		return next, err
	}
	if p.removal.Started() {
		if err := p.reserveNewDisks(ctx); err != nil {
			return "", err
		}
	}
	return p.steps()[cmp.Or(p.status.Step, v1alpha1.StepPreflight)](ctx)
}

// detour returns the step that a change of mind leads to, if there has been one. noCluster is why there is no CephCluster.
func (p *pass) detour(ctx context.Context, noCluster error) (step, error) {
	deleted := p.removal.DeletionTimestamp != nil
	switch {
	case deleted && (noCluster != nil || p.cluster.FSID() != "" && p.cluster.FSID() != p.osd.ClusterFSID):
		return v1alpha1.StepStopped, p.cleanUp(ctx)
	case noCluster != nil:
		return "", stall(ReasonNoCluster, "%v", noCluster)
	case deleted && p.status.DestroyedAt != nil:
		// A new OSD that is made, or being made, is seen through: the old Deployment would block it for good.
		status, err := p.runner().Status(ctx, p.jobName(jobPrepare))
		hopeless := starting(p.removal) && p.inStep() > rookPatience
		if err != nil || status.State == nodetask.Running || status.State == nodetask.Succeeded && !hopeless {
			return "", err
		}
		return v1alpha1.StepStopped, p.cleanUp(ctx)
	case (deleted || p.spec.Stop) && holdsTurn(p.removal) && p.status.DestroyedAt == nil:
		return v1alpha1.StepRestoring, nil
	case (deleted || p.spec.Stop) && p.status.DestroyedAt == nil && p.status.Step != v1alpha1.StepRestoring:
		return v1alpha1.StepStopped, p.cleanUp(ctx)
	}
	if owed, err := p.owesWipe(ctx); err != nil || !owed {
		return "", err
	}
	return v1alpha1.StepDeselecting, p.deleteJobs(ctx, jobWipe)
}

func (p *pass) steps() map[step]func(context.Context) (step, error) {
	return map[step]func(context.Context) (step, error){
		v1alpha1.StepPreflight:         p.preflight,
		v1alpha1.StepQueued:            p.takeTurn,
		v1alpha1.StepDraining:          p.drain,
		v1alpha1.StepStopping:          p.stopDaemon,
		v1alpha1.StepClosingEncryption: p.closeEncryption,
		v1alpha1.StepDestroying:        p.destroy,
		v1alpha1.StepDelegated:         p.delegate,
		v1alpha1.StepDeselecting:       p.deselect,
		v1alpha1.StepWiping:            p.wipe,
		v1alpha1.StepAwaitingDisk:      p.awaitDisk,
		v1alpha1.StepPreparing:         p.prepare,
		v1alpha1.StepStarting:          p.start,
		v1alpha1.StepPurging:           p.purge,
		v1alpha1.StepRestoring:         p.restore,
	}
}

// stillCurrent fails with a conflict if the removal has changed since it was read, as it does when someone stops it.
func (p *pass) stillCurrent(ctx context.Context) error {
	return p.Live.Status().Patch(ctx, p.stored.DeepCopy(), kubeclient.MergeFromWithOptions(p.stored, kubeclient.MergeFromWithOptimisticLock{}), kubeclient.DryRunAll)
}

func (p *pass) save(ctx context.Context) error {
	return reconcile.PatchStatus(ctx, p.Live, p.stored, p.removal)
}

func (p *pass) setFinalizer(ctx context.Context, present bool) error {
	changed := p.stored.DeepCopy()
	if present {
		controllerutil.AddFinalizer(changed, Finalizer)
	} else {
		controllerutil.RemoveFinalizer(changed, Finalizer)
	}
	if _, err := kube.Patch(ctx, p.Live, p.stored, changed); err != nil {
		return err
	}
	p.stored, p.removal.ObjectMeta = changed, *changed.ObjectMeta.DeepCopy()
	return nil
}

func (p *pass) now() *metav1.Time { return new(metav1.NewTime(p.Now())) }

// inStep is how long the current step has lasted.
func (p *pass) inStep() time.Duration { return p.Now().Sub(p.status.StepSince.Time) }

// reported tells whether the last pass ended for this reason.
func (p *pass) reported(reason string) bool {
	last, _ := reconcile.Read(p.status.Conditions, p.removal.Generation)
	return last.Reason == reason
}

func (p *pass) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(p.status.Notes, text) {
		p.status.Notes = append(p.status.Notes, text)
	}
}

// others lists the cluster's other removals that have started.
func (p *pass) others(ctx context.Context) ([]*v1alpha1.OSDRemoval, error) {
	all, err := List(ctx, p.Live, p.spec.ClusterNamespace)
	return slices.DeleteFunc(all, func(r *v1alpha1.OSDRemoval) bool {
		return r.Name == p.removal.Name || !r.Started() || r.Status.OSD == nil
	}), err
}

// onHost lists those of them that are on this OSD's host.
func (p *pass) onHost(ctx context.Context) ([]*v1alpha1.OSDRemoval, error) {
	others, err := p.others(ctx)
	return slices.DeleteFunc(others, func(r *v1alpha1.OSDRemoval) bool { return r.Status.OSD.Node != p.osd.Node }), err
}

func (p *pass) disks(ctx context.Context) (*v1alpha1.StorageNode, error) {
	node, err := get[v1alpha1.StorageNode](ctx, p.Live, "", p.osd.Node)
	return cmp.Or(node, &v1alpha1.StorageNode{}), err
}
