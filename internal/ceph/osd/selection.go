package osd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/kube"
)

func (i intent) host() rook.Host { return rook.Host{Name: i.osd.Node, Hostname: i.osd.Hostname} }

// selection is what Rook selects on the OSD's host. What cannot be read counts as selecting everything.
func (i intent) selection(cluster rook.Cluster) rook.Selection {
	storage, err := cluster.Storage()
	if err != nil {
		storage = rook.Storage{UseAllNodes: true, Scope: rook.Scope{UseAllDevices: new(true)}}
	}
	return storage.On(i.host())
}

// rookTakesUnknownDisks tells whether Rook could select a disk that nobody has seen yet. Only a by-id name cannot pass to another disk.
func (i intent) rookTakesUnknownDisks(cluster rook.Cluster) bool {
	if cluster.Unstructured == nil {
		return false
	}
	selection := i.selection(cluster)
	return selection.Rule != "" || slices.ContainsFunc(selection.Devices, func(d rook.Device) bool {
		return d.ID() != rook.NoDevice && !strings.HasPrefix(d.ID(), "/dev/disk/by-id/")
	})
}

// canHoldOff tells whether the taint keeps Rook from a node.
func canHoldOff(cluster rook.Cluster) bool {
	placement, err := cluster.OSDPlacement()
	return err == nil && !placement.Tolerates(HoldOff)
}

// fixedBy says what, if anything, keeps us from editing the host's devices, and what to change by hand.
func (i intent) fixedBy(cluster rook.Cluster) string {
	if tool, owned := rook.FieldManagedBy(cluster, "spec", "storage"); owned {
		return fmt.Sprintf("%s owns spec.storage of %s; change it at its source", tool, cluster)
	}
	if storage, err := cluster.Storage(); err != nil || storage.UseAllNodes || i.selection(cluster).Rule != "" {
		return fmt.Sprintf("change spec.storage of %s so that it leaves the disk out", cluster)
	}
	return ""
}

// asSelected is the block device that Rook would be told of: the disk, or the OSD's partition of it.
func asSelected(disk v1alpha1.Disk, label *v1alpha1.OSDVolume) *v1alpha1.Disk {
	if label == nil {
		return &disk
	}
	return rook.BlockDevice(&disk, label.Partition)
}

// wouldBeRetaken says why Rook would make an OSD of a volume once it is wiped, or nothing if it would not.
func (i intent) wouldBeRetaken(cluster rook.Cluster, disk v1alpha1.Disk, label v1alpha1.OSDVolume) string {
	if i.reusesData() && label.Role == v1alpha1.RoleData && canHoldOff(cluster) {
		return "" // it is an OSD again before Rook is let back on the host
	}
	why, selected := i.selection(cluster).Selects(asSelected(disk, &label))
	if !selected {
		return ""
	}
	return fmt.Sprintf("%s selects it; %s", why, cmp.Or(i.fixedBy(cluster), "take it out of "+cluster.String()))
}

func (i intent) selectionWarnings(cluster rook.Cluster, disks *v1alpha1.StorageNode) []string {
	var warnings []string
	if i.replacing() && i.rookTakesUnknownDisks(cluster) && !canHoldOff(cluster) {
		warnings = append(warnings, fmt.Sprintf("the OSD placement of %s tolerates every taint, so Rook may take the new disk first, under another id; stop Rook's operator until the disk is prepared", cluster))
	}
	for _, volume := range i.retired() {
		if disk, label, found := labelled(disks, i.spec.OSDUUID, volume.Role); found && i.spec.Zap && len(volume.Neighbours) == 0 && i.fixedBy(cluster) != "" {
			if why := i.wouldBeRetaken(cluster, disk, label); why != "" {
				warnings = append(warnings, fmt.Sprintf("%s will not be wiped while Rook would make a new OSD of it: %s", DescribeDisk(volume), why))
			}
		}
	}
	return warnings
}

// entry finds the CephCluster's entry for a volume. That of a disk that has gone
// is known by a name it had, or by being the only entry that names nothing.
func (i intent) entry(cluster rook.Cluster, disks *v1alpha1.StorageNode, volume v1alpha1.VolumeRecord) (rook.Device, bool) {
	selection := i.selection(cluster)
	if disk, present := disks.Disk(volume.DiskID); present {
		return selection.Entry(asSelected(disk, volume.Label))
	}
	dangling := slices.DeleteFunc(slices.Clone(selection.Devices), func(d rook.Device) bool {
		return d.ID() == rook.NoDevice || slices.ContainsFunc(disks.Status.Disks, func(disk v1alpha1.Disk) bool { return rook.NamesPartOf(d.ID(), &disk) })
	})
	was := asSelected(v1alpha1.Disk{Name: volume.Device, Links: volume.Links}, volume.Label)
	if entry, ok := (rook.Selection{Devices: dangling}).Entry(was); ok {
		return entry, true
	}
	if len(dangling) == 1 && len(volume.Links) == 0 && volume.Role == v1alpha1.RoleData && strings.HasPrefix(dangling[0].ID(), "/dev/disk/") {
		return dangling[0], true
	}
	return rook.Device{}, false
}

// editCluster changes the host's devices, where they are ours to change.
func (p *pass) editCluster(ctx context.Context, edit func(rook.Cluster, *v1alpha1.StorageNode) error) error {
	disks, err := p.disks(ctx)
	if err != nil {
		return err
	}
	_, err = kube.Update(ctx, p.Live, p.cluster.Unstructured, func() error {
		if p.osd.Node == "" || p.fixedBy(p.cluster) != "" {
			return nil
		}
		return edit(p.cluster, disks)
	})
	return err
}

func (p *pass) deselectInRook(ctx context.Context, volumes []v1alpha1.VolumeRecord) error {
	return p.editCluster(ctx, func(cluster rook.Cluster, disks *v1alpha1.StorageNode) error {
		var err error
		for _, volume := range volumes {
			if entry, ok := p.entry(cluster, disks, volume); ok {
				err = errors.Join(err, cluster.RemoveDevice(p.host(), &v1alpha1.Disk{Name: strings.TrimPrefix(entry.ID(), "/dev/")}))
			}
		}
		return err
	})
}

// selectInRook lists the new disk as the old one was. Rook would run the OSD without that, but the list should tell the truth.
func (p *pass) selectInRook(ctx context.Context) error {
	if tool, owned := rook.FieldManagedBy(p.cluster, "spec", "storage"); owned && p.selection(p.cluster).Rule == "" {
		p.note("%s owns spec.storage of %s: there, put the new disk (%s) in the old one's place", tool, p.cluster, p.status.Replacement.DataDiskID)
	}
	return p.editCluster(ctx, func(cluster rook.Cluster, disks *v1alpha1.StorageNode) error {
		disk, present := disks.Disk(p.status.Replacement.DataDiskID)
		if _, selected := p.selection(cluster).Selects(&disk); !present || selected {
			return nil
		}
		device := rook.Device{Name: disk.StablePath(), Config: maps.Clone(p.osd.DeviceConfig)}
		if db, isNew := disks.Disk(p.status.Replacement.DBDiskID); isNew && device.Config[rook.ConfigMetadataDevice] != "" {
			device.Config[rook.ConfigMetadataDevice] = db.StablePath()
		}
		return cluster.AddDevices(p.host(), device)
	})
}
