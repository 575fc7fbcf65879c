package drivegroup

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// linked tells whether a disk has a by-id name. Rook knows any other by its kernel name, which a reboot can give to another disk.
func linked(disk *v1alpha1.Disk) bool { return disk.StablePath() != disk.Path() }

// ByKernelName lists the new disks that have no other name to go to Rook by.
func (p *HostPlan) ByKernelName() []string {
	var paths []string
	for _, d := range p.Disks {
		if d.State == New && !linked(d.Disk) {
			paths = append(paths, d.Disk.Path())
		}
	}
	return paths
}

// warnOfLooseNames looks, where one of the group's disks may have lost its name, for kernel names
// that the CephCluster still lists. It does not guess whose they were: only a person may take one out.
func (p *hostPlanner) warnOfLooseNames() {
	if len(p.Missing) == 0 && !slices.ContainsFunc(p.Disks, func(d Decision) bool { return d.State != Left && !linked(d.Disk) }) {
		return
	}
	loose := slices.DeleteFunc(p.danglingIn(p.host.Selection), func(name string) bool {
		isLink := strings.Contains(strings.TrimPrefix(name, "/dev/"), "/")
		return isLink || slices.ContainsFunc(p.disks, func(d *v1alpha1.Disk) bool { return len(d.OSDs) > 0 && rook.NamesPartOf(name, d) })
	})
	if len(loose) > 0 {
		slices.Sort(loose)
		p.hazard = fmt.Sprintf("the CephCluster lists %s, where there is no OSD's disk now; Rook formats any blank disk that gets such a kernel name, so take it out of spec.storage",
			inventory.Some(slices.Compact(loose)))
		p.Warnings = append(p.Warnings, p.hazard)
	}
}

// withHazard adds a host's loose names to a group's outcome, whatever that is.
func (p *GroupPlan) withHazard(outcome reconcile.Outcome) reconcile.Outcome {
	if at := slices.IndexFunc(p.Hosts, func(host HostPlan) bool { return host.hazard != "" }); at >= 0 {
		outcome.Message += fmt.Sprintf("; beware: on %s %s", p.Hosts[at].Host.Name, p.Hosts[at].hazard)
	}
	return outcome
}
