package drivegroup

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/kube"
)

// followRenames keeps the CephCluster in step with disks that it can name only as the kernel does.
// A name that stayed behind at a reboot would select another disk, and Rook formats that if it is blank.
func (r *Reconciler) followRenames(ctx context.Context, p *pass) (written bool, err error) {
	if p.withheld != "" {
		return false, nil
	}
	var after rook.Cluster
	for i := range p.world.Hosts {
		host := &p.world.Hosts[i]
		names := host.renames()
		if len(names) == 0 {
			continue
		}
		if same, err := r.unchanged(ctx, p.site, host); err != nil || !same {
			return false, err
		}
		if after.Unstructured == nil {
			after.Unstructured = p.cluster.DeepCopy()
		}
		if err := after.EditStorage(func(e *rook.StorageEditor) error { return e.RenameDevices(host.Host, names) }); err != nil {
			return false, err
		}
	}
	if after.Unstructured == nil {
		return false, nil
	}
	if written, err = kube.Patch(ctx, r.Live, p.cluster.Unstructured, after.Unstructured); err != nil {
		return false, fmt.Errorf("rename disks in %s: %w", p.cluster, err)
	}
	return written, nil
}

// renames maps the listed kernel names that the groups' OSDs have lost to those that they have now.
// It is empty unless the two pair off, since someone may then have edited the list.
func (h *Host) renames() map[string]string {
	if h.Node == nil || h.Selection.Rule != "" {
		return nil
	}
	var now []string
	for _, c := range h.Node.Spec.Claims {
		disk, present := h.Node.Disk(c.DiskID)
		if !present || c.Kind != v1alpha1.ClaimDriveGroup || disk.StablePath() != disk.Path() {
			continue
		}
		holdsData := slices.ContainsFunc(disk.OSDs, func(v v1alpha1.OSDVolume) bool { return v.Role == v1alpha1.RoleData })
		if _, listed := h.Selection.Selects(&disk); holdsData && !listed {
			now = append(now, disk.Path())
		}
	}
	if len(now) == 0 {
		return nil
	}
	lost := slices.DeleteFunc(slices.Clone(h.Selection.Devices), func(d rook.Device) bool { return !h.astray(d.ID()) })
	if len(lost) != len(now) {
		return nil
	}
	names := map[string]string{}
	for i, device := range lost {
		names[device.ID()] = now[i]
	}
	return names
}

// astray tells whether a kernel name leads to no disk that holds an OSD, or is meant to.
func (h *Host) astray(name string) bool {
	if name == rook.NoDevice || strings.Contains(strings.TrimPrefix(name, "/dev/"), "/") {
		return false
	}
	return !slices.ContainsFunc(h.Node.Status.Disks, func(disk v1alpha1.Disk) bool {
		held, _ := h.Node.Claim(disk.ID)
		ours := len(disk.OSDs) > 0 || held.Kind == v1alpha1.ClaimDriveGroup || held.Kind == v1alpha1.ClaimOSDRemoval
		return ours && rook.Names(name, &disk) || slices.ContainsFunc(disk.Partitions, func(p v1alpha1.Partition) bool {
			return p.Name == strings.TrimPrefix(name, "/dev/")
		})
	})
}
