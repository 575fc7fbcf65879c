package scene

import (
	"cmp"
	"fmt"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/osd"
	"github.com/stowage-dev/stowage/internal/gluster/operation"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/internal/size"
)

// work lists the OSD removals and pool operations in progress.
func (c composer) work() (entries []Entry) {
	for _, removal := range c.removals {
		if open(removal) {
			entries = append(entries, c.removalEntry(removal))
		}
	}
	for i := range c.operations {
		if op := &c.operations[i]; !op.Finished() {
			entries = append(entries, c.operationEntry(op))
		}
	}
	return entries
}

// open is true of the removals that `osd rm status` lists.
func open(removal *v1alpha1.OSDRemoval) bool {
	said, _ := reconcile.Read(removal.Status.Conditions, removal.Generation)
	return !removal.Finished() || said.Condition == v1alpha1.ConditionStalled
}

func (c composer) removalEntry(removal *v1alpha1.OSDRemoval) Entry {
	said, _ := reconcile.Read(removal.Status.Conditions, removal.Generation)
	id, status := strconv.Itoa(int(removal.Spec.OSDID)), removal.Status
	entry := Entry{
		Title: fmt.Sprintf("%s osd.%s", removal.Spec.Action, id), Level: Busy, Text: cmp.Or(said.Message, reconcile.Unseen),
		Note:  since(string(cmp.Or(status.Step, v1alpha1.StepPreflight)), status.StepSince),
		Steps: c.step("Follow it", "osd", "rm", "status", "--watch"),
	}
	if status.OSD != nil && status.OSD.Node != "" {
		entry.Find = status.OSD.Node + " osd." + id
	}
	if said.Condition == v1alpha1.ConditionStalled || said.Reason == osd.ReasonSwapDisk || said.Reason == osd.ReasonIDReserved {
		entry.Level = Warning
	}
	if said.Condition == v1alpha1.ConditionStalled && status.DestroyedAt == nil && !removal.Finished() {
		entry.Steps = append(entry.Steps, c.step("Preview putting the OSD back", "osd", "rm", "stop", id, "--dry-run")...)
	}
	if drain := status.Drain; drain != nil && drain.PGs > 0 && said.Reason == osd.ReasonDraining {
		moved := int64(drain.PGs - drain.PGsLeft)
		entry.Meter = &Meter{moved, int64(drain.PGs), fmt.Sprintf("%d of %d PGs moved", moved, drain.PGs)}
		if _, remaining, known := osd.Pace(drain, c.now); known && drain.PGsLeft > 0 {
			entry.Meter.Text += ", about " + duration.ShortHumanDuration(remaining) + " left"
		}
	}
	return entry
}

func (c composer) operationEntry(op *v1alpha1.PoolOperation) Entry {
	said, _ := reconcile.Read(op.Status.Conditions, op.Generation)
	kind, _ := operation.KindOf(op.Spec.Work) // work of a later release has no name here
	entry := Entry{
		Title: "Pool " + join(": ", op.Spec.Pool, kind.Name), Level: Busy, Text: cmp.Or(said.Message, reconcile.Unseen), Find: op.Spec.Pool,
		Note:  since(cmp.Or(op.Status.Step, v1alpha1.OperationQueued), op.Status.StepSince),
		Steps: c.step("Follow the pool", "pool", "describe", op.Spec.Pool, "--watch"),
	}
	if said.Condition == v1alpha1.ConditionStalled {
		entry.Level = Warning
	}
	if op.Spec.Work.Adopt != nil && op.AwaitsConfirmation() {
		entry.Steps = c.step("Preview finishing it", "pool", "adopt", op.Spec.Pool, "--finish", "--dry-run")
	}
	if count := op.Status.Progress; count != nil && count.Total > 0 {
		entry.Meter = &Meter{count.Done, count.Total, fmt.Sprintf("%d of %d %s", count.Done, count.Total, count.Unit)}
		if count.Unit == "bytes" {
			entry.Meter.Text = size.Format(count.Done) + " of " + size.Format(count.Total)
		}
	}
	return entry
}

func since(step string, began *metav1.Time) string {
	if began == nil {
		return step
	}
	return step + " since " + moment(began.Time)
}
