package drivegroup

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/claim"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/internal/size"
)

// maxGroupBytes leaves, of the 1.5 MiB that etcd takes, room for a group's conditions.
const maxGroupBytes = 1500 << 10

// messageRoom is for the messages of a group's hosts that are stalled, and as much again for the rest.
const messageRoom reconcile.Room = 128 << 10

// sizeError says how large a list of disks would make the CephCluster.
type sizeError struct{ disks, bytes int }

func (e sizeError) Error() string {
	return fmt.Sprintf("listing %d more of the disks would make the CephCluster %d KiB, and Stowage stops at %d KiB because etcd stores no object over 1.5 MiB",
		e.disks, (e.bytes+1023)>>10, rook.MaxClusterBytes>>10)
}

// keepWithin stops each group whose new disks the CephCluster has no room for. Such a group
// takes none of them, since which hosts go without is for a person to say. Nor does a younger group get them.
func (p *Plan) keepWithin(clusterBytes int) {
	for i := range p.Groups {
		group, after := &p.Groups[i], clusterBytes
		for h := range group.Hosts {
			after += group.Hosts[h].growth
		}
		if after == clusterBytes || after <= rook.MaxClusterBytes {
			clusterBytes = after
			continue
		}
		excess := sizeError{bytes: after}
		for h := range group.Hosts {
			excess.disks += len(group.Hosts[h].Handover())
			p.leaveNew(&group.Hosts[h])
		}
		group.Obstacle = reconcile.Stalled(v1alpha1.DriveGroupTooLarge,
			"%v; narrow the group's placement or filters, or give some hosts to a second CephCluster", excess)
	}
}

// leaveNew edits copies, since the planner keeps the originals.
func (p *Plan) leaveNew(host *HostPlan) {
	if host.growth == 0 {
		return
	}
	host.Disks, host.growth = slices.Clone(host.Disks), 0
	node := v1alpha1.StorageNode{Spec: v1alpha1.StorageNodeSpec{Claims: slices.Clone(p.Claims[host.Host.Name])}}
	for i := range host.Disks {
		if d := &host.Disks[i]; d.State == New {
			claim.Release(&node, func(c v1alpha1.Claim) bool { return c.DiskID == d.Disk.ID })
			d.leave("the CephCluster has no room to list it")
		}
	}
	p.Claims[host.Host.Name] = node.Spec.Claims
}

// fitPatch withdraws a patch that the group could not be stored with, so that the rest of its status still can.
func fitPatch(group *v1alpha1.DriveGroup, outcome reconcile.Outcome) reconcile.Outcome {
	if group.Status.Patch == "" {
		return outcome
	}
	if stored, _ := json.Marshal(group); len(stored) <= maxGroupBytes { // plain data cannot fail
		return outcome
	}
	patchSize := size.Format(int64(len(group.Status.Patch)))
	group.Status.Patch = ""
	return reconcile.Stalled(v1alpha1.DriveGroupTooLarge,
		"the patch for the CephCluster is %s, which the group's status has no room for; narrow the group's placement or filters", patchSize)
}
