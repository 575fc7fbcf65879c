//go:build linux

package cryptclose

import (
	"slices"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/nodetask"
	"github.com/stowage-dev/stowage/internal/nodetask/devmapper"
)

// evidence is what can be learnt of whose a dm-crypt mapping is.
type evidence struct {
	crypt devmapper.Mapping
	// volume is the mapping under it, if it lies on one.
	volume devmapper.Mapping
	// labels are BlueStore's, inside the mapping; tags are the logical volume's.
	labels, tags []v1alpha1.OSDVolume
	// dead is true if the mapping cannot be read.
	dead bool
}

// belongsTo trusts what is written on the disk over any name, since a volume
// keeps its name and UUID when the OSD's successor takes it over.
func (e evidence) belongsTo(request nodetask.CloseEncrypted) bool {
	osd := request.OSD
	switch {
	case len(e.labels) > 0:
		// The label of a DB or WAL names no cluster, and its tags do.
		return osd.Owns(e.labels[0]) && (len(e.tags) == 0 || e.tags[0].ClusterFSID == osd.ClusterFSID)
	case len(e.tags) > 0:
		return osd.Owns(e.tags[0])
	case slices.ContainsFunc(request.VolumeUUIDs, e.volume.Activates), slices.Contains(request.VolumeUUIDs, e.crypt.Name):
		return true
	case strings.HasPrefix(e.crypt.Name, "ceph-"+osd.UUID+"-"):
		// ceph-volume's name for the mapping in raw mode.
		return true
	case strings.HasSuffix(e.volume.Name, "-"+doubleDashes("osd-block-"+osd.UUID)):
		// ceph-volume's name for the data volume.
		return true
	default:
		// Anything may have taken a path over, so it counts only for what is dead.
		return e.dead && e.isAt(request.BlockPath)
	}
}

// isAt compares names, since the links of a dead disk may have gone.
func (e evidence) isAt(path string) bool {
	name, ok := strings.CutPrefix(path, "/dev/mapper/")
	if !ok {
		group, volume, _ := strings.Cut(strings.TrimPrefix(path, "/dev/"), "/")
		name = doubleDashes(group) + "-" + doubleDashes(volume)
	}
	return name != "" && (name == e.crypt.Name || name == e.volume.Name)
}

// doubleDashes writes the name of a group or volume as it stands in a mapping's name.
func doubleDashes(name string) string { return strings.ReplaceAll(name, "-", "--") }
