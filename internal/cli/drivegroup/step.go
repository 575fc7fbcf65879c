package drivegroup

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/drivegroup"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/change"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// step stores one group. The operator does the rest.
type step struct {
	*site
	env     *cmdenv.Env
	request drivegroup.Request

	// stored is the object's name after Commit, and shown the patch that Progress last printed.
	stored, shown string
	spare         bool
}

// SpareExisting implements change.Sparing.
func (s *step) SpareExisting() { s.spare = true }

// resolve finds the group that the step changes, or nil, and what it becomes.
func (s *step) resolve(groups []v1alpha1.DriveGroup) (before, after *v1alpha1.DriveGroup, err error) {
	if before, after, err = s.request.Resolve(groups); before != nil && s.spare {
		after = before.DeepCopy()
	}
	return before, after, err
}

func (s *step) name() string { return "osd." + s.request.Group.ServiceID() }

func (s *step) Plan(ctx context.Context) (change.Preview, error) {
	preview, err := s.plan(ctx)
	if err != nil {
		return preview, fmt.Errorf("%s: %w", s.name(), err)
	}
	return preview, nil
}

func (s *step) plan(ctx context.Context) (change.Preview, error) {
	before, after, err := s.resolve(s.world.Groups)
	if err != nil {
		return change.Preview{}, err
	}
	preview := change.Preview{Name: s.name(), Outcome: change.OutcomeOf(before, after), Edits: []change.Edit{{After: after}}}
	if before != nil {
		if before.UID == "" { // only supposed, by an earlier document
			return preview, errors.New("it is given twice; keep one of the two documents")
		}
		preview.Edits[0].Before = before.DeepCopy()
		if owner, owned := rook.ManagedBy(before); owned && preview.Outcome != change.Unchanged {
			preview.Warnings = append(preview.Warnings, owner.String()+" owns this DriveGroup and may undo the change; --dry-run -o yaml prints the manifest for it")
		}
	}
	// The operator may have written the status since we read the group. Commit reads it again.
	if err := drivegroup.Write(ctx, client.NewDryRunClient(s.client), before, after); err != nil && !apierrors.IsConflict(err) {
		return preview, err
	}
	whole, plan := s.world.Suppose(after)
	if err := s.refusal(plan); err != nil {
		if preview.Outcome != change.Unchanged && !after.Spec.Unmanaged {
			return preview, err
		}
		preview.Warnings = append(preview.Warnings, err.Error())
	}
	preview.Details, preview.Warnings = table(plan), append(preview.Warnings, Warnings(plan)...)
	if s.uninstalled {
		preview.Warnings = append(preview.Warnings, "Stowage is not installed, so the disks are as last seen, and the group takes none until you run `stowage install`")
	}
	if withheld := whole.Withheld(s.cluster); withheld != "" && plan.TakesNew() {
		preview.Warnings = append(preview.Warnings, fmt.Sprintf(
			"%s, so the disks wait for you to add them there; --wait prints the patch, as does `kubectl get drivegroup %s -o jsonpath={.status.patch}`",
			withheld, after.Name))
	}
	return preview, nil
}

// refusal is what a person must put right before the group can do its work.
func (s *step) refusal(plan *drivegroup.GroupPlan) error {
	if len(plan.Unknown) > 0 {
		return inventory.UnknownHost(plan.Unknown[0])
	}
	obstacle, refused := plan.Refusal()
	if !refused {
		return nil
	}
	if obstacle.Reason != v1alpha1.DriveGroupRookSelects {
		return errors.New(obstacle.Message)
	}
	patch, err := s.world.ExplicitPatch(s.cluster)
	if err != nil {
		return err
	}
	return fmt.Errorf("%s.\nThis explicit list keeps the OSDs there are, and selects no other disk. %s", obstacle.Message, s.howToPatch(patch))
}

func (s *step) howToPatch(patch string) string {
	return fmt.Sprintf("Put it in the cluster's source, or save it for `kubectl -n %s patch cephcluster %s --type merge --patch-file FILE`:\n\n%s",
		s.cluster.GetNamespace(), s.cluster.GetName(), patch)
}

func (s *step) Commit(ctx context.Context) (outcome change.Outcome, err error) {
	err = kube.RetryOnConflict(func() error {
		var groups v1alpha1.DriveGroupList
		if err := s.client.List(ctx, &groups); err != nil {
			return err
		}
		before, after, err := s.resolve(groups.Items)
		if err != nil {
			return err
		}
		outcome, s.stored = change.OutcomeOf(before, after), after.Name
		return drivegroup.Write(ctx, s.client, before, after)
	})
	if err != nil {
		return "", fmt.Errorf("%s: %w", s.name(), err)
	}
	return outcome, nil
}

func (s *step) Progress(ctx context.Context) (status string, done bool, err error) {
	if s.stored == "" { // left alone under --no-overwrite
		return "", true, nil
	}
	var group v1alpha1.DriveGroup
	if err := s.client.Get(ctx, client.ObjectKey{Name: s.stored}, &group); err != nil {
		return "", false, fmt.Errorf("%s: %w", s.name(), err)
	}
	outcome, current := reconcile.Read(group.Status.Conditions, group.Generation)
	if !current {
		return s.name() + ": waiting for Stowage's operator", false, nil
	}
	if patch := group.Status.Patch; patch != "" && patch != s.shown {
		s.shown = patch
		fmt.Fprintln(s.env.Err, output.Text(fmt.Sprintf("\n%s needs this change to %s. %s", s.name(), s.cluster, s.howToPatch(patch))))
	}
	if status = s.name() + ": " + outcome.Message; outcome.Condition == v1alpha1.ConditionStalled {
		return "", false, errors.New(status)
	}
	if outcome.Condition == v1alpha1.ConditionReady {
		return s.confirmUp(ctx, &group, status)
	}
	return status, false, nil
}
