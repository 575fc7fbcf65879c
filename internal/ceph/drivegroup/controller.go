package drivegroup

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/printable"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

const (
	// recheckAfter covers what no watch reports: the passing of time, and the pods of prepare Jobs.
	recheckAfter  = 5 * time.Second
	conflictPause = 200 * time.Millisecond
)

// Reconciler carries out all the DriveGroups of a cluster together. A request
// names the cluster's namespace. It serves one request at a time.
type Reconciler struct {
	// Live must not read from a cache.
	Live client.Client
	// Cache serves the Deployments and Jobs, on which no disk's safety depends, and the lists of Nodes and StorageNodes.
	// A claim is written under the version that it was planned from, and a host is read live before its disks go to Rook.
	Cache  client.Reader
	Events events.EventRecorder
	Now    func() time.Time

	looks looks
	// planners has one for each namespace with groups.
	planners map[string]*Planner
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	if r.looks == nil {
		r.looks, r.planners = looks{}, map[string]*Planner{}
	}
	waiting, err := r.reconcile(ctx, request.Name)
	switch {
	case apierrors.IsConflict(err):
		return ctrl.Result{RequeueAfter: conflictPause}, nil
	case err == nil && waiting:
		return ctrl.Result{RequeueAfter: recheckAfter}, nil
	}
	return ctrl.Result{}, err
}

func (r *Reconciler) reconcile(ctx context.Context, namespace string) (waiting bool, err error) {
	cluster, err := ClusterIn(ctx, r.Live, namespace)
	if err == nil && cluster.GetDeletionTimestamp() != nil {
		return false, r.stallAll(ctx, namespace, cluster.String()+" is being deleted")
	}
	if rook.Absent(err) || errors.Is(err, errSharedNamespace) {
		return false, r.stallAll(ctx, namespace, err.Error())
	}
	if err != nil {
		return false, err
	}
	p, err := r.plan(ctx, cluster)
	if err != nil {
		return false, err
	}
	if err := r.claim(ctx, p); err != nil || len(p.plan.Groups) == 0 {
		return false, err
	}
	if err := r.handOver(ctx, p); err != nil {
		return false, err
	}
	return r.report(ctx, p)
}

func (r *Reconciler) plan(ctx context.Context, cluster rook.Cluster) (p *pass, err error) {
	p = &pass{cluster: cluster, looks: map[string]lookState{}}
	if p.site, err = readSite(ctx, r.Live, cluster, ""); err != nil {
		return nil, err
	}
	if p.world, err = p.site.observe(ctx, r.Cache); err != nil {
		return nil, err
	}
	namespace := p.world.Namespace
	r.planners[namespace] = cmp.Or(r.planners[namespace], &Planner{})
	if p.plan = r.planners[namespace].Plan(p.world); len(p.plan.Groups) == 0 {
		delete(r.planners, namespace)
	}
	ctrl.LoggerFrom(ctx).V(1).Info("planned the drive groups", "hostsPlanned", p.plan.HostsPlanned)
	p.withheld = p.plan.Withheld(cluster)
	p.jobs, err = listPrepareJobs(ctx, r.Cache, namespace)
	return p, err
}

func (r *Reconciler) report(ctx context.Context, p *pass) (waiting bool, err error) {
	osds, err := listOSDs(ctx, r.Cache, p.world.Namespace)
	if err != nil {
		return false, err
	}
	for i := range p.plan.Groups {
		plan := &p.plan.Groups[i]
		status, outcome, err := r.status(ctx, p, plan, osds)
		if err != nil {
			return false, err
		}
		group, err := r.record(ctx, plan.Group, status, plan.withHazard(outcome))
		if err == nil && group.Spec.Once && outcome.Reason == v1alpha1.DriveGroupOSDsRunning && status.WantedOSDs > 0 {
			paused := group.DeepCopy()
			paused.Spec.Unmanaged = true
			_, err = kube.Patch(ctx, r.Live, group, paused)
		}
		if client.IgnoreNotFound(err) != nil {
			return false, err
		}
		waiting = waiting || slices.ContainsFunc(plan.Hosts, func(host HostPlan) bool {
			return p.withheld == "" && len(host.Handover()) > 0 || slices.ContainsFunc(host.Disks, func(d Decision) bool { return d.State == Given })
		}) || outcome.Reason == v1alpha1.DriveGroupPrepareFailed
	}
	return waiting, nil
}

// record writes a group's status, if it has changed, and returns the group as it then is.
func (r *Reconciler) record(ctx context.Context, before *v1alpha1.DriveGroup, status v1alpha1.DriveGroupStatus, outcome reconcile.Outcome) (*v1alpha1.DriveGroup, error) {
	after := before.DeepCopy()
	status.Conditions = after.Status.Conditions
	after.Status = status
	outcome = fitPatch(after, outcome)
	transition := outcome.Record(&after.Status.Conditions, before.Generation, r.Now())
	if err := reconcile.PatchStatus(ctx, r.Live, before, after); err != nil || !transition {
		return after, err
	}
	kind := corev1.EventTypeNormal
	if outcome.Condition == v1alpha1.ConditionStalled {
		kind = corev1.EventTypeWarning
	}
	r.Events.Eventf(after, nil, kind, outcome.Reason, "Reconcile", "%s", printable.Note(outcome.Message))
	return after, nil
}

// stallAll tells the groups of a namespace that they have no cluster.
func (r *Reconciler) stallAll(ctx context.Context, namespace, why string) error {
	delete(r.planners, namespace)
	var groups v1alpha1.DriveGroupList
	if err := r.Live.List(ctx, &groups); err != nil {
		return err
	}
	for i := range groups.Items {
		if group := &groups.Items[i]; group.Spec.ClusterNamespace == namespace {
			status := *group.Status.DeepCopy()
			status.RunningOSDs, status.Patch = 0, ""
			if _, err := r.record(ctx, group, status, reconcile.Stalled(v1alpha1.DriveGroupNoCluster, "%s", why)); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	return nil
}
