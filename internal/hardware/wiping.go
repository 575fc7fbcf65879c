package hardware

import (
	"slices"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// harmless begins each reason against taking a disk that is none against wiping it.
var harmless = []string{"is used by ", "has partitions", "has a signature", "has a spare ", "has unrecognised ", "is smaller than "}

func isHarmless(reason string) bool {
	return slices.ContainsFunc(harmless, func(start string) bool { return strings.HasPrefix(reason, start) })
}

// AgainstWiping lists the reasons why a disk is in use or out of bounds. Whether Ceph still needs its OSDs is for the caller to ask.
func AgainstWiping(disk v1alpha1.Disk) []string {
	// The volumes of a dead OSD stay active. The wipe closes those, and refuses any that is open.
	ownHolders := slices.ContainsFunc(disk.OSDs, func(osd v1alpha1.OSDVolume) bool { return osd.LogicalVolume != "" })
	return slices.DeleteFunc(slices.Clone(disk.Unavailable), func(reason string) bool {
		return ownHolders && strings.HasPrefix(reason, "is held by ") || isHarmless(reason)
	})
}

// Unreadable tells whether the last read of a disk failed. Its signatures and OSDs are then the last ones known.
func Unreadable(disk v1alpha1.Disk) bool {
	return slices.ContainsFunc(disk.Unavailable, func(reason string) bool { return strings.HasPrefix(reason, "cannot be read") })
}
