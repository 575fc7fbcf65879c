package osd

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubewait "k8s.io/apimachinery/pkg/util/wait"
	kubeclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/nodetask"
)

// Open finds the removal that is at work on an id. Asking again must join it, and never start on its successor.
func Open(removals []*v1alpha1.OSDRemoval, id int32) *v1alpha1.OSDRemoval {
	for _, removal := range removals {
		if removal.Spec.OSDID == id && removal.Started() && !removal.Finished() {
			return removal
		}
	}
	return nil
}

// Amend plans a changed spec for a removal whose OSD is destroyed, so that only the new disks are left to check.
func Amend(s *Snapshot, removal *v1alpha1.OSDRemoval, spec v1alpha1.OSDRemovalSpec) Plan {
	plan := Plan{Spec: spec, OSD: *removal.Status.OSD, Destroyed: true, Chosen: removal.Status.Replacement}
	plan.Erases = plan.intent().erases()
	if spec.With == removal.Spec.With && spec.WithDB == removal.Spec.WithDB && spec.Zap == removal.Spec.Zap {
		return plan
	}
	asked := map[int32]bool{}
	for _, other := range s.Removals {
		asked[other.Spec.OSDID] = true
	}
	subject := s.Subjects[spec.OSDID]
	plan.Refusal = cmp.Or(checkLayout(&plan, subject, asked), checkNewDisks(&plan, subject.Disks, s.Removals))
	return plan
}

// Repeated finds a removal that did the same to this id within the last day. A command that is run
// again after it lost its connection would otherwise go on to the healthy OSD that has the id now.
func (s *Snapshot) Repeated(id int32, action v1alpha1.RemovalAction, now time.Time) *v1alpha1.OSDRemoval {
	osd, _ := s.Map.OSD(id)
	for _, r := range s.Removals {
		if r.Spec.OSDID == id && r.Spec.Action == action && r.Spec.OSDUUID != osd.UUID && osd.Up == 1 &&
			r.Status.Step == v1alpha1.StepDone && now.Sub(r.Status.StepSince.Time) < 24*time.Hour {
			return r
		}
	}
	return nil
}

// Reuses tells whether a replacement still needs one of its old OSD's volumes.
func Reuses(r *v1alpha1.OSDRemoval, label v1alpha1.OSDVolume) bool {
	return wantsDisk(r) && label.UUID == r.Spec.OSDUUID && !intentOf(r).retires(label.Role)
}

// ResolveDisks turns the names of new disks into identities, where the disks are
// there already: a kernel name may mean another disk by the time that it is used.
// A name may begin with the OSD's host, which is one of hosts, and a colon.
func (s *Snapshot) ResolveDisks(spec *v1alpha1.OSDRemovalSpec, hosts []string) error {
	node := s.Subjects[spec.OSDID].Disks
	if node == nil {
		return nil
	}
	own, _, _ := labelled(node, spec.OSDUUID, v1alpha1.RoleData)
	for _, name := range []*string{&spec.With, &spec.WithDB} {
		if host, disk, cut := strings.Cut(*name, ":"); cut && host == node.Name {
			*name = disk
		} else if cut && slices.Contains(hosts, host) {
			return fmt.Errorf("osd.%d is on %s, and cannot move to a disk of %s; name one that `stowage device ls %[2]s` lists", spec.OSDID, node.Name, host)
		}
		for _, disk := range node.Status.Disks {
			// Without zap, the old disk's own name can only mean whatever takes its place.
			if disk.ID != "" && disk.Named(*name) && (disk.Available() || disk.ID == own.ID && spec.Zap) {
				*name = disk.ID
			}
		}
	}
	return nil
}

// Submit makes or updates the removal of an OSD, and has its failed tasks tried again.
func Submit(ctx context.Context, runner nodetask.Runner, spec v1alpha1.OSDRemovalSpec) (name string, err error) {
	c, name := runner.Live, v1alpha1.OSDRemovalName(spec.OSDID, spec.OSDUUID)
	removal, err := get[v1alpha1.OSDRemoval](ctx, c, "", name)
	if err != nil {
		return name, err
	}
	if removal != nil && (removal.Finished() || !removal.Started() && removal.Spec.Action != spec.Action) {
		if err := forget(ctx, c, removal); err != nil {
			return name, err
		}
		removal = nil
	}
	if removal == nil {
		return name, c.Create(ctx, &v1alpha1.OSDRemoval{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec})
	}
	if _, err := kube.Update(ctx, c, removal, func() error { removal.Spec = spec; return nil }); err != nil {
		return name, err
	}
	return name, retryFailedTasks(ctx, runner, name)
}

func forget(ctx context.Context, c kubeclient.Client, removal *v1alpha1.OSDRemoval) error {
	if err := c.Delete(ctx, removal, kubeclient.Preconditions{UID: &removal.UID}); kubeclient.IgnoreNotFound(err) != nil {
		return err
	}
	err := kubewait.PollUntilContextTimeout(ctx, 200*time.Millisecond, 30*time.Second, true, func(ctx context.Context) (bool, error) {
		left, err := get[v1alpha1.OSDRemoval](ctx, c, "", removal.Name)
		return left == nil, err
	})
	if err != nil {
		return fmt.Errorf("the earlier OSDRemoval %s is still being deleted (%w); see that the operator runs, and try again", removal.Name, err)
	}
	return nil
}

func retryFailedTasks(ctx context.Context, runner nodetask.Runner, removal string) error {
	var jobs batchv1.JobList
	if err := runner.Live.List(ctx, &jobs, kubeclient.InNamespace(runner.Settings.Namespace), kubeclient.MatchingLabels{RemovalKey: removal}); err != nil {
		return err
	}
	for _, job := range jobs.Items {
		status, err := runner.Status(ctx, job.Name)
		if err == nil && status.State == nodetask.Failed {
			_, err = runner.Delete(ctx, job.Name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Stop asks for a removal to be undone.
func Stop(ctx context.Context, c kubeclient.Client, removal *v1alpha1.OSDRemoval) (changed bool, err error) {
	return kube.Update(ctx, c, removal, func() error {
		if removal.Status.DestroyedAt != nil {
			return fmt.Errorf("osd.%d is destroyed, so there is no way back; let the rest go on, or give it up with `kubectl delete osdremoval %s`", removal.Spec.OSDID, removal.Name)
		}
		removal.Spec.Stop = true
		return nil
	})
}
