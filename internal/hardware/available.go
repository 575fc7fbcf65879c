package hardware

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware/signature"
	"github.com/stowage-dev/stowage/internal/size"
)

// MinSize is the least that ceph-volume accepts for an OSD.
const MinSize = 5 << 30

// maxReasons is the API's limit. A disk's bytes can make up any number of reasons, and must leave room for those against a wipe.
const maxReasons, maxHarmless = 32, 20

// OptIns are the transports whose disks are used only when allowed: a tenant's blank volume looks like a free disk.
var OptIns = []string{"fc", "iscsi", "loop", "nbd", "nvmeof", "rbd", "usb", "zram"}

func (h Host) allows(disk *v1alpha1.Disk) bool {
	return !slices.Contains(OptIns, disk.Transport) || slices.Contains(h.Allow, disk.Transport)
}

// mayRead keeps us off tenants' volumes, where a read can hang for as long as
// their server is away and an open file blocks an unmap. A loop device may lie on one.
func (h Host) mayRead(disk *v1alpha1.Disk) bool { return h.allows(disk) || disk.Transport == "usb" }

// judge puts together what is known of a disk, with each reason against taking it.
func (h Host) judge(device blockDevice, found contents, readErr error) v1alpha1.Disk {
	disk := found.fill(&device.disk)
	if readErr != nil {
		refuse(&disk, "cannot be read: %v", readErr)
	}
	if !h.allows(&disk) {
		refuse(&disk, "%s devices need an opt-in (stowage install --allow-devices %[1]s)", disk.Transport)
	}
	refuseUsed(&disk)
	for _, flaw := range []struct {
		present bool
		reason  string
	}{
		{device.multipath, "is one path of a multipath device"},
		{device.readOnly, "is read-only"},
		// Many USB disks call themselves removable, which would void their opt-in.
		{device.removable && disk.Transport != "usb", "is removable"},
		{device.zoned, "is a host-managed zoned device"},
		{disk.SizeBytes < MinSize, "is smaller than " + size.Format(MinSize)},
		{disk.ID == "", "has no WWN or serial to identify it"},
	} {
		if flaw.present {
			refuse(&disk, "%s", flaw.reason)
		}
	}
	return disk
}

func refuseUsed(disk *v1alpha1.Disk) {
	for _, osd := range disk.OSDs[:min(len(disk.OSDs), maxReasons/2)] {
		if osd.ID != nil {
			refuse(disk, "is used by osd.%d", *osd.ID)
		} else {
			refuse(disk, "is used by OSD %s", osd.UUID)
		}
	}
	mounts, holders := users(disk)
	if len(mounts) > 0 {
		refuse(disk, "is mounted at %s", strings.Join(mounts, ", "))
	}
	if len(holders) > 0 {
		refuse(disk, "is held by %s", strings.Join(holders, ", "))
	}
	if len(disk.Partitions) > 0 {
		refuse(disk, "has partitions")
	}
	for _, s := range disk.Signatures {
		switch {
		case s.Type == signature.BlueStore && s.Offset > 0 && !hasFirstLabel(disk):
			refuse(disk, "has a spare BlueStore label at %s", size.Format(s.Offset))
		case s.Type == signature.Unknown:
			refuse(disk, "has unrecognised data in its first 4 KiB")
		default:
			refuse(disk, "has a signature: %s", s.Type)
		}
	}
}

// users are the mounts and holders of a disk and its partitions.
func users(disk *v1alpha1.Disk) (mounts, holders []string) {
	mounts, holders = slices.Clone(disk.Mounts), slices.Clone(disk.Holders)
	for _, partition := range disk.Partitions {
		mounts, holders = append(mounts, partition.Mounts...), append(holders, partition.Holders...)
	}
	return mounts, holders
}

func hasFirstLabel(disk *v1alpha1.Disk) bool {
	return slices.ContainsFunc(disk.Signatures, func(s v1alpha1.Signature) bool { return s.Type == signature.BlueStore && s.Offset == 0 })
}

func refuse(disk *v1alpha1.Disk, format string, args ...any) {
	reason := printable(fmt.Sprintf(format, args...), maxID)
	room := maxReasons
	if isHarmless(reason) {
		room = maxHarmless
	}
	if len(disk.Unavailable) < room && !slices.Contains(disk.Unavailable, reason) {
		disk.Unavailable = append(disk.Unavailable, reason)
	}
}

func refuseDuplicates(disks []v1alpha1.Disk) {
	for i := range disks {
		for _, other := range disks {
			if disk := &disks[i]; disk.ID != "" && disk.ID == other.ID && disk.Name != other.Name {
				refuse(disk, "has the same identity as %s", other.Name)
			}
		}
	}
}

// RefuseVolumes makes the disks behind local PersistentVolumes unavailable.
// paths maps each volume's name to its path on this host.
func (h Host) RefuseVolumes(disks []v1alpha1.Disk, paths map[string]string) {
	owners := map[string]string{}
	// Provisioners publish links of their own making, outside /dev.
	root, _ := fs.Sub(h.FS, hostRoot) // fails only for a malformed name
	for volume, name := range paths {
		device, ok := strings.CutPrefix(resolve(h.FS, resolve(root, path.Join("/", name))), "/dev/")
		if ok && (owners[device] == "" || volume < owners[device]) {
			owners[device] = volume
		}
	}
	for i := range disks {
		disk := &disks[i]
		names := []string{disk.Name}
		for _, partition := range disk.Partitions {
			names = append(names, partition.Name)
		}
		for _, name := range names {
			if volume := owners[name]; volume != "" {
				refuse(disk, "belongs to PersistentVolume %s", volume)
			}
		}
	}
}
