package metrics

import (
	"slices"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware"
)

var (
	diskCount   = gauge("stowage_disks", "A host's disks by use: Available, OSD, Brick, Held or Other.", "host", "use")
	diskBytes   = gauge("stowage_disks_size_bytes", "Their size.", "host", "use")
	diskProblem = gauge("stowage_disk_problem", "1 for a disk that is Failing or Suspect by its own report, Unreadable, or claimed and Missing.", "host", "device", "id", "problem")
	diskWear    = gauge("stowage_disk_wear_ratio", "The share of its rated writes that a flash disk has used. It can pass 1.", "host", "device", "id")
	diskErrors  = gauge("stowage_disk_media_errors", "Media errors that a disk reports, rounded down to a power of ten. A disk with none has no series.", "host", "device", "id")
)

// The uses of a disk.
const (
	useAvailable = "Available"
	useOSD       = "OSD"
	useBrick     = "Brick"
	useHeld      = "Held"
	useOther     = "Other"
)

func (s sheet) disks(node *v1alpha1.StorageNode) {
	if node.Status.ObservedAt == nil {
		return // no agent has looked, which is not the same as no disks
	}
	for _, use := range []string{useAvailable, useOSD, useBrick, useHeld, useOther} {
		s.add(diskCount, 0, node.Name, use)
		s.add(diskBytes, 0, node.Name, use)
	}
	for i := range node.Status.Disks {
		disk := &node.Status.Disks[i]
		claim, _ := node.Claim(disk.ID)
		use := useOf(disk, claim.Kind)
		s.add(diskCount, 1, node.Name, use)
		s.add(diskBytes, float64(disk.SizeBytes), node.Name, use)
		s.diskHealth(node.Name, disk)
	}
	for _, claim := range node.Spec.Claims {
		// A held disk, and one that a removal has, is meant to be pulled.
		inService := claim.Kind == v1alpha1.ClaimDriveGroup || claim.Kind == v1alpha1.ClaimStoragePool
		if inService && !slices.ContainsFunc(node.Status.Disks, func(d v1alpha1.Disk) bool { return d.ID == claim.DiskID }) {
			s.add(diskProblem, 1, node.Name, "", claim.DiskID, "Missing")
		}
	}
}

func useOf(disk *v1alpha1.Disk, claim v1alpha1.ClaimKind) string {
	switch {
	case claim == v1alpha1.ClaimHeld:
		return useHeld
	case claim == v1alpha1.ClaimStoragePool:
		return useBrick
	case claim != "", len(disk.OSDs) > 0:
		return useOSD
	case disk.Available():
		return useAvailable
	}
	return useOther
}

func (s sheet) diskHealth(host string, disk *v1alpha1.Disk) {
	if hardware.Unreadable(*disk) {
		s.add(diskProblem, 1, host, disk.Name, disk.ID, "Unreadable")
	}
	health := disk.Health
	if health == nil {
		return
	}
	switch health.State {
	case v1alpha1.DiskFail:
		s.add(diskProblem, 1, host, disk.Name, disk.ID, "Failing")
	case v1alpha1.DiskWarn:
		s.add(diskProblem, 1, host, disk.Name, disk.ID, "Suspect")
	}
	if health.WearPercent != nil {
		s.add(diskWear, float64(*health.WearPercent)/100, host, disk.Name, disk.ID)
	}
	if health.MediaErrors > 0 {
		s.add(diskErrors, float64(health.MediaErrors), host, disk.Name, disk.ID)
	}
}
