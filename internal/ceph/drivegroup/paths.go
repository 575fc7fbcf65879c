package drivegroup

import (
	"slices"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/spec"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// named finds the disk that a path names, or returns nil.
func (p *hostPlanner) named(path string) *Decision {
	if at := slices.IndexFunc(p.Disks, func(d Decision) bool { return d.Disk.Named(path) }); at >= 0 {
		return &p.Disks[at]
	}
	return nil
}

// pathsFilled tells whether Rook has all the data disks that the group names here, or had them under this spec.
func (p *hostPlanner) pathsFilled() bool {
	paths := p.osd.DataDevices.Paths
	if status := hostStatus(p.group, p.host.Name); status.PathsFilled != 0 && status.PathsFilled == p.group.Generation {
		return true
	}
	return len(paths) > 0 && !slices.ContainsFunc(paths, func(path spec.DevicePath) bool {
		d := p.named(path.Path)
		return d == nil || d.State < Given
	})
}

// listsHosts tells whether the group names its hosts. Under a label or a pattern, some may well lack a path.
func (p *hostPlanner) listsHosts() bool { return len(p.group.Spec.Placement.Hosts) > 0 }

func (p *hostPlanner) byPath(paths []spec.DevicePath) []*Decision {
	var picked []*Decision
	refuse := func(format string, args ...any) {
		if p.Obstacle.Reason == "" && !p.PathsFilled {
			p.Obstacle = reconcile.Stalled(v1alpha1.DriveGroupDiskUnusable, format, args...)
		}
	}
	for _, path := range paths {
		switch d := p.named(path.Path); {
		case d == nil && p.listsHosts():
			refuse("no whole disk is named %s; `stowage device ls %s` lists the disks", path.Path, p.host.Name)
		case d == nil:
			p.Warnings = append(p.Warnings, "no whole disk is named "+path.Path)
		case d.State >= Given || slices.Contains(picked, d):
		case d.State == New:
			refuse("%s is selected for data as well; give each disk one role", path.Path)
		case !slices.Contains(p.free, d):
			refuse("%s cannot be taken: %s; name another disk, or free this one", path.Path, d.Reason)
		case p.PathsFilled && strings.TrimPrefix(path.Path, "/dev/") == d.Disk.Name:
			d.Reason = "another disk had this kernel name when the group took it; name this one as " + d.Disk.ID + " to take it too"
		default:
			picked = append(picked, d)
		}
	}
	return picked
}

// checkBarredPaths keeps a group that names a host and its disks from counting as done while Rook shuns that host.
func (p *hostPlanner) checkBarredPaths() {
	if p.Matches && !p.group.Spec.Unmanaged && p.listsHosts() && len(p.osd.DataDevices.Paths) > 0 && !p.PathsFilled {
		p.Obstacle = reconcile.Stalled(v1alpha1.DriveGroupDiskUnusable, "%s", p.Note)
	}
}

// namedForDB tells whether db_devices names a disk, which a data filter must then leave.
func (p *hostPlanner) namedForDB(disk *v1alpha1.Disk) bool {
	return p.osd.DBDevices != nil && slices.ContainsFunc(p.osd.DBDevices.Paths, func(path spec.DevicePath) bool { return disk.Named(path.Path) })
}
