// Package remedy chooses the command that replaces a disk, for `doctor` and the live page alike.
// Each command is a preview, and comes without the program's name.
package remedy

import (
	"cmp"
	"errors"
	"slices"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/ceph/spec"
	"github.com/stowage-dev/stowage/internal/hardware"
)

// The reasons why there is no command.
var (
	ErrRetired = errors.New("it has been taken out of use")
	ErrNoSpare = errors.New("its host has no free disk like it")
	// ErrContested arises because Ceph reuses numbers: by an old label, a command would name a healthy OSD.
	ErrContested = errors.New("another disk has an OSD of the same number, so one of the two labels is old")
	ErrOneCopy   = errors.New("its pool has no other copy to refill a brick from")
)

// Disk is one that may need replacing.
type Disk struct {
	*inventory.Device
	// Host has the spares.
	Host inventory.HostDevices
	// Elsewhere are the other hosts, unless the caller knows that the disk's OSDs run on its own.
	Elsewhere []inventory.HostDevices
}

// Retired tells whether a claim is that of a disk on its way out: held, or taken by a removal.
func Retired(claim v1alpha1.ClaimKind) bool {
	return claim == v1alpha1.ClaimHeld || claim == v1alpha1.ClaimOSDRemoval
}

func retired(d *inventory.Device) bool { return d.Claim != nil && Retired(d.Claim.Kind) }

func isData(volume spec.LV) bool {
	return volume.OSDFSID != "" && volume.Type != "db" && volume.Type != "wal"
}

// ReplaceOSDs replaces the disk under these OSDs, which its labels name.
func (d Disk) ReplaceOSDs(ids []string) ([]string, error) {
	replace := append([]string{"osd", "replace"}, ids...)
	switch {
	case retired(d.Device):
		return nil, ErrRetired
	case slices.ContainsFunc(ids, d.contested):
		return nil, ErrContested
	case slices.ContainsFunc(d.LVs, isData):
		return append(replace, "--dry-run"), nil
	// Unless a DB disk is dead or its successor is named, the command replaces the data disks.
	case hardware.Unreadable(v1alpha1.Disk{Unavailable: d.RejectedReasons}):
		return append(replace, "--zap", "--dry-run"), nil
	}
	spare, err := d.spare()
	if err != nil {
		return nil, err
	}
	return append(replace, "--with-db", spare, "--zap", "--dry-run"), nil
}

// ReplaceBrick refills the disk's brick on a spare.
func (d Disk) ReplaceBrick(pool *v1alpha1.StoragePool, brick string) ([]string, error) {
	if pool.Spec.SetSize() < 2 {
		return nil, ErrOneCopy
	}
	spare, err := d.spare()
	if err != nil {
		return nil, err
	}
	return []string{"pool", "replace-brick", pool.Name, brick, "--device", d.Host.Name + ":" + spare, "--dry-run"}, nil
}

// spare is the path of a free and sound disk of the host that is like this one, and no smaller.
func (d Disk) spare() (string, error) {
	for i := range d.Host.Devices {
		if s := &d.Host.Devices[i]; s.Available && !s.Ailing() && s.HumanReadableType == d.HumanReadableType && s.SysAPI.Size >= d.SysAPI.Size {
			return cmp.Or(s.StablePath, s.Path), nil
		}
	}
	return "", ErrNoSpare
}

// contested tells that each of the disk's labels with this number has a rival.
func (d Disk) contested(id string) bool {
	return !slices.ContainsFunc(d.LVs, func(own spec.LV) bool { return own.OSDID == id && !d.hasRival(own) })
}

// hasRival looks for the data of another OSD with the same number in the same cluster, on a disk that is not retired.
func (d Disk) hasRival(own spec.LV) bool {
	rival := func(other spec.LV) bool {
		sameCluster := own.ClusterFSID == other.ClusterFSID || own.ClusterFSID == "" || other.ClusterFSID == ""
		return other.OSDID == own.OSDID && other.OSDFSID != own.OSDFSID && sameCluster && isData(other)
	}
	on := func(host inventory.HostDevices) bool {
		for i := range host.Devices {
			if other := &host.Devices[i]; !retired(other) && slices.ContainsFunc(other.LVs, rival) {
				return true
			}
		}
		return false
	}
	return on(d.Host) || slices.ContainsFunc(d.Elsewhere, on)
}
