package drivegroup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

func hostStatus(group *v1alpha1.DriveGroup, name string) v1alpha1.DriveGroupHost {
	byName := func(h v1alpha1.DriveGroupHost, name string) int { return strings.Compare(h.Name, name) }
	if at, found := slices.BinarySearchFunc(group.Status.Hosts, name, byName); found {
		return group.Status.Hosts[at]
	}
	return v1alpha1.DriveGroupHost{Name: name}
}

// tally counts a group's OSDs on one host.
type tally struct {
	ids             []int32
	wanted, running int
	// down names the OSDs that exist and do not run.
	down []string
	// unprepared names the devices whose OSDs have no Deployment yet; blank says that one is untouched.
	unprepared []string
	blank      bool
}

func count(host *HostPlan, osds osdIndex) tally {
	var t tally
	for _, c := range host.Missing {
		if c.Role != v1alpha1.RoleDB {
			t.wanted++
		}
	}
	for _, d := range host.Disks {
		if d.Role != v1alpha1.RoleData {
			continue
		}
		entry, listed := host.Host.Selection.Entry(d.Disk)
		if !listed {
			entry = d.Device
		}
		found := osds.on(d.Disk)
		wanted := max(osdsOf(entry), len(found))
		if t.wanted += wanted; len(found) < wanted {
			t.unprepared = append(t.unprepared, cmp.Or(entry.ID(), d.Disk.StablePath()))
			t.blank = t.blank || d.Disk.Available()
		}
		for _, o := range found {
			if t.ids = append(t.ids, o.id); o.running {
				t.running++
			} else {
				t.down = append(t.down, fmt.Sprintf("osd.%d", o.id))
			}
		}
	}
	slices.Sort(t.ids)
	return t
}

// recall keeps the OSDs of a missing disk in the group. Only the disk's label tied them to it.
func (t *tally) recall(earlier []int32, osds osdIndex) {
	for _, o := range osds {
		if slices.Contains(earlier, o.id) && !slices.Contains(t.ids, o.id) {
			t.ids = append(t.ids, o.id)
		}
	}
	slices.Sort(t.ids)
}

// hostOutcome says what a group waits for on one host. Its Reason is empty if nothing.
func (r *Reconciler) hostOutcome(ctx context.Context, p *pass, host *HostPlan, t tally, osds osdIndex) (reconcile.Outcome, error) {
	awaitPatch := func(why string) reconcile.Outcome {
		return reconcile.Waiting(v1alpha1.DriveGroupAwaitingPatch, "%s; apply status.patch to the source of %s", why, p.cluster)
	}
	looked, isNew := p.looks[host.Host.Name] == lookDone, len(host.Handover()) > 0
	switch {
	case host.Obstacle.Reason != "":
		return host.Obstacle, nil
	case isNew && looked && p.withheld != "":
		return awaitPatch(p.withheld), nil
	case isNew && p.looks[host.Host.Name] == lookHeld:
		return reconcile.Waiting(v1alpha1.DriveGroupAwaitingOSDs, "waiting for Rook's earlier prepare Job on this host to end"), nil
	case isNew && (!looked || !p.written):
		return reconcile.Waiting(v1alpha1.DriveGroupAwaitingAgent, "waiting for the agent's fresh look at the disks"), nil
	case len(host.unlisted(osds)) > 0:
		return awaitPatch("disks that hold OSDs have gone from spec.storage"), nil
	case len(t.unprepared) > 0:
		failure, err := r.prepareFailure(ctx, p, host.Host, t.unprepared, t.blank)
		if failure != "" && !isNew {
			return reconcile.Stalled(v1alpha1.DriveGroupPrepareFailed, "%s", failure), err
		}
		if host.Host.Barred != "" {
			return reconcile.Waiting(v1alpha1.DriveGroupAwaitingOSDs, "Rook prepares no disk here: %s", host.Host.Barred), err
		}
		return reconcile.Waiting(v1alpha1.DriveGroupAwaitingOSDs, "waiting for Rook to prepare %s", inventory.Some(t.unprepared)), err
	case len(host.Missing) > 0:
		return reconcile.Waiting(v1alpha1.DriveGroupAwaitingOSDs, "disk %s is missing", host.Missing[0].DiskID), nil
	case len(t.down) > 0:
		return reconcile.Waiting(v1alpha1.DriveGroupAwaitingOSDs, "waiting for %s to run", strings.Join(t.down, ", ")), nil
	}
	return reconcile.Outcome{}, nil
}

// urgency orders outcomes: the group shows that of its host which most needs a person.
func urgency(o reconcile.Outcome) int {
	if o.Condition == v1alpha1.ConditionStalled {
		return 3
	}
	return slices.Index([]string{v1alpha1.DriveGroupAwaitingAgent, v1alpha1.DriveGroupAwaitingOSDs, v1alpha1.DriveGroupAwaitingPatch}, o.Reason)
}

// status works out all of a group's status but its conditions, and the outcome for those.
func (r *Reconciler) status(ctx context.Context, p *pass, plan *GroupPlan, osds osdIndex) (v1alpha1.DriveGroupStatus, reconcile.Outcome, error) {
	var status v1alpha1.DriveGroupStatus
	waits, stalls := messageRoom, messageRoom
	outcome := plan.Obstacle
	for i := range plan.Hosts {
		host := &plan.Hosts[i]
		t := count(host, osds)
		if len(host.Missing) > 0 {
			t.recall(hostStatus(plan.Group, host.Host.Name).OSDs, osds)
		}
		o, err := r.hostOutcome(ctx, p, host, t, osds)
		if err != nil {
			return status, outcome, err
		}
		status.WantedOSDs += int32(t.wanted)
		status.RunningOSDs += int32(t.running)
		entry := p.hostEntry(plan.Group, host, t, o)
		room := &waits
		if o.Condition == v1alpha1.ConditionStalled {
			room = &stalls
		}
		entry.Message = room.Fit(entry.Message, o.Reason)
		status.Hosts = append(status.Hosts, entry)
		if urgency(o) > urgency(outcome) {
			outcome = o
			outcome.Message = host.Host.Name + ": " + o.Message
		}
	}
	var err error
	switch progress := fmt.Sprintf("%d of %d OSDs running", status.RunningOSDs, status.WantedOSDs); {
	case plan.Group.Spec.Unmanaged && outcome.Reason != v1alpha1.DriveGroupInvalid:
		outcome = reconcile.Ready(v1alpha1.DriveGroupPaused, "%s; the group is unmanaged, and takes no disk", progress)
	case outcome.Reason == "" && len(plan.Unknown) > 0:
		outcome = reconcile.Waiting(v1alpha1.DriveGroupAwaitingAgent, "%s; no such host: %s", progress, strings.Join(plan.Unknown, ", "))
	case outcome.Reason == "" && status.WantedOSDs == 0:
		outcome = reconcile.Ready(v1alpha1.DriveGroupOSDsRunning, "no OSDs: no disk is taken so far")
	case outcome.Reason == "":
		outcome = reconcile.Ready(v1alpha1.DriveGroupOSDsRunning, "%s", progress)
	case outcome.Reason == v1alpha1.DriveGroupRookSelects:
		outcome.Message += "; status.patch has the equivalent explicit list"
		if status.Patch, err = p.world.ExplicitPatch(p.cluster); errors.As(err, &sizeError{}) {
			return status, reconcile.Stalled(v1alpha1.DriveGroupTooLarge, "%v", err), nil
		}
	case outcome.Condition == v1alpha1.ConditionReconciling:
		outcome.Message = progress + "; " + outcome.Message
	}
	if status.Patch == "" && err == nil && p.needsPatch(plan, osds) {
		status.Patch, err = p.patch(osds)
	}
	return status, outcome, err
}

func (p *pass) needsPatch(plan *GroupPlan, osds osdIndex) bool {
	return !p.world.UseAllNodes && !plan.Group.Spec.Unmanaged && slices.ContainsFunc(plan.Hosts, func(host HostPlan) bool {
		return len(host.unlisted(osds)) > 0 || p.withheld != "" && p.looks[host.Host.Name] == lookDone && len(host.Handover()) > 0
	})
}

func (p *pass) hostEntry(group *v1alpha1.DriveGroup, host *HostPlan, t tally, o reconcile.Outcome) v1alpha1.DriveGroupHost {
	entry := v1alpha1.DriveGroupHost{
		Name: host.Host.Name, OSDs: t.ids,
		Message: fmt.Sprintf("%.1024s", cmp.Or(o.Message, host.Note, strings.Join(host.Warnings, "; "))),
	}
	switch sum := digest(group, host); {
	case sum != "" && p.written && p.looks[entry.Name] == lookDone:
		entry.Handover = sum
	case len(t.unprepared) > 0:
		entry.Handover = hostStatus(group, entry.Name).Handover
	}
	if host.PathsFilled {
		entry.PathsFilled = group.Generation
	}
	return entry
}
