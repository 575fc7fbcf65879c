package doctor

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/osd"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/internal/settings"
)

// How long something may take before it counts as stuck. Only moving data takes more than minutes.
const (
	firstLookPatience = 2 * time.Minute
	stepPatience      = 30 * time.Minute
	dataPatience      = 24 * time.Hour
)

const putRight = "Put that right, and it goes on by itself. For the details:"

func (s *State) since(moment time.Time) string { return duration.HumanDuration(s.Now.Sub(moment)) }

func (s *State) overdue(since *metav1.Time, movesData bool) bool {
	patience := stepPatience
	if movesData {
		patience = dataPatience
	}
	return since != nil && s.Now.Sub(since.Time) > patience
}

func (s *State) operatorLog() []string {
	return []string{"kubectl", "-n", cmp.Or(s.Settings, new(settings.Default())).Namespace, "logs", "deployment/stowage-operator", "--tail=100"}
}

// idle reports an object that the operator is not working on, whose status then says nothing of the present.
func (s *State) idle(r *Result, kind, subject string, object metav1.Object, suspended bool, conditions []metav1.Condition) bool {
	created := object.GetCreationTimestamp().Time
	switch {
	case suspended:
		r.found(Warning, "Suspended", subject, "spec.suspend is set, so the operator leaves it as it is").
			fix("Let it go on:", "kubectl", "patch", kind, object.GetName(), "--type=merge", "--patch", `{"spec":{"suspend":false}}`)
	case len(conditions) > 0:
		return false
	case s.Now.Sub(created) > firstLookPatience:
		r.found(Failure, "Unattended", subject, "the operator has not looked at it in %s", s.since(created)).fix("Its log says why:", s.operatorLog()...)
	}
	return true
}

func checkDriveGroups(s *State, r *Result) {
	if r.blind(s.DriveGroups.Err) || r.skipIf(len(s.DriveGroups.Items) == 0, "there is no drive group") {
		return
	}
	for i := range s.DriveGroups.Items {
		g := &s.DriveGroups.Items[i]
		subject, describe := "osd."+g.ServiceID(), []string{"kubectl", "describe", "drivegroup", g.Name}
		if !s.chosen(g.Spec.ClusterNamespace) || s.idle(r, "drivegroup", subject, g, false, g.Status.Conditions) {
			continue
		}
		switch said, _ := reconcile.Read(g.Status.Conditions, g.Generation); {
		case said.Condition == v1alpha1.ConditionStalled:
			r.found(Failure, "DriveGroupStalled", subject, "%s", said.Message).fix(putRight, describe...)
		case said.Reason == v1alpha1.DriveGroupAwaitingPatch:
			r.found(Warning, "AwaitingPatch", subject, "%s", said.Message).
				fix("Commit this patch to the CephCluster's source:", "kubectl", "get", "drivegroup", g.Name, "-o", "jsonpath={.status.patch}")
		case said.Condition == v1alpha1.ConditionReconciling && s.overdue(&g.Status.Conditions[0].LastTransitionTime, false):
			r.found(Warning, "DriveGroupSlow", subject, "for %s now: %s", s.since(g.Status.Conditions[0].LastTransitionTime.Time), said.Message).fix(putRight, describe...)
		}
	}
}

func checkRemovals(s *State, r *Result) {
	if r.blind(s.Removals.Err) || r.skipIf(len(s.Removals.Items) == 0, "no OSD is being removed or replaced") {
		return
	}
	for i := range s.Removals.Items {
		if removal := &s.Removals.Items[i]; s.chosen(removal.Spec.ClusterNamespace) {
			checkRemoval(s, r, removal)
		}
	}
}

func checkRemoval(s *State, r *Result, removal *v1alpha1.OSDRemoval) {
	id, status, namespace := strconv.Itoa(int(removal.Spec.OSDID)), &removal.Status, removal.Spec.ClusterNamespace
	subject := "osd." + id
	if !removal.Finished() && s.idle(r, "osdremoval", subject, removal, removal.Spec.Suspend, status.Conditions) {
		return
	}
	fix, command := putRight, stowageIn(namespace, "osd", "rm", "status")
	if status.DestroyedAt == nil && !removal.Spec.Stop && !removal.Finished() {
		fix = fmt.Sprintf("Put that right, or call it off with `stowage osd rm stop %s`. For the details:", id)
	}
	movesData := status.Step == v1alpha1.StepQueued || status.Step == v1alpha1.StepDraining || status.Step == v1alpha1.StepDelegated
	switch said, _ := reconcile.Read(status.Conditions, removal.Generation); {
	case said.Condition == v1alpha1.ConditionStalled:
		r.found(Failure, "RemovalStalled", subject, "%s", said.Message).fix(fix, command...)
	case said.Reason == osd.ReasonSwapDisk:
		r.found(Warning, "SwapDisk", subject, "%s", said.Message).fix("Swap the disk, or name a spare with `stowage osd replace " + id + " --with DEVICE`.")
	case said.Reason == osd.ReasonIDReserved:
		r.found(Note, "IDReserved", subject, "%s", said.Message).fix("Pull its disk, or wipe it. This shows what would be erased:", stowageIn(namespace, "osd", "rm", id, "--zap", "--dry-run")...)
	case !removal.Finished() && s.overdue(status.StepSince, movesData):
		r.found(Warning, "RemovalSlow", subject, "at the step %s for %s: %s", status.Step, s.since(status.StepSince.Time), said.Message).fix(fix, command...)
	}
}

func checkOperations(s *State, r *Result) {
	if r.blind(s.Operations.Err) || r.skipIf(len(s.Operations.Items) == 0, "no pool has an operation") {
		return
	}
	for i := range s.Operations.Items {
		op := &s.Operations.Items[i]
		subject, status := fmt.Sprintf("operation %s on pool %s", op.Name, op.Spec.Pool), &op.Status
		if op.Finished() || s.idle(r, "pooloperation", subject, op, op.Spec.Suspend, status.Conditions) {
			continue
		}
		const fix = "Put that right, or delete the PoolOperation, which undoes what can be undone. For the details:"
		describe := []string{"stowage", "pool", "describe", op.Spec.Pool}
		switch said, _ := reconcile.Read(status.Conditions, op.Generation); {
		case said.Reason == v1alpha1.OperationAwaitingConfirmation:
			r.found(Warning, "AwaitingConfirmation", subject, "%s", said.Message).fix("Decide as it says. Until then the pool takes no other operation.")
		case said.Condition == v1alpha1.ConditionStalled:
			r.found(Failure, "OperationStalled", subject, "%s", said.Message).fix(fix, describe...)
		case s.overdue(status.StepSince, status.Progress != nil || !op.Started()):
			r.found(Warning, "OperationSlow", subject, "at the step %s for %s: %s", status.Step, s.since(status.StepSince.Time), said.Message).fix(fix, describe...)
		}
	}
}
