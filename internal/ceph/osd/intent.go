package osd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// intent says what a spec means for the disks of a recorded OSD.
type intent struct {
	spec *v1alpha1.OSDRemovalSpec
	osd  *v1alpha1.OSDRecord
}

func intentOf(r *v1alpha1.OSDRemoval) intent { return intent{&r.Spec, r.Status.OSD} }

func (i intent) replacing() bool { return i.spec.Action == v1alpha1.ActionReplace }

// data is the OSD's data volume. An OSD on a claim has none.
func (i intent) data() v1alpha1.VolumeRecord {
	volume, _ := i.osd.Volume(v1alpha1.RoleData)
	return volume
}

// partlyUnseen tells whether no disk has the label of some volume.
func (i intent) partlyUnseen() bool {
	return slices.ContainsFunc(i.osd.Volumes, func(v v1alpha1.VolumeRecord) bool { return v.Label == nil })
}

// oldDB is the DB or WAL volume whose disk is being replaced, because it is dead or the user named a new one.
func (i intent) oldDB() (v1alpha1.VolumeRecord, bool) {
	for _, wanted := range []bool{false, i.spec.WithDB != ""} {
		for _, volume := range i.osd.Volumes {
			if i.replacing() && volume.Role != v1alpha1.RoleData && (volume.Dead || wanted) {
				return volume, true
			}
		}
	}
	return v1alpha1.VolumeRecord{}, false
}

// reusesData tells whether the new OSD goes on the old data disk.
func (i intent) reusesData() bool {
	data := i.data()
	if !i.replacing() || data.Dead {
		return false
	}
	_, newDB := i.oldDB()
	return newDB && i.spec.With == "" || i.spec.With == data.DiskID
}

// pull is the volume whose disk leaves the host, if one must.
func (i intent) pull() (v1alpha1.VolumeRecord, bool) {
	if i.reusesData() {
		return i.oldDB()
	}
	return i.data(), i.replacing()
}

// retired lists the volumes that no new OSD takes over as they are.
func (i intent) retired() []v1alpha1.VolumeRecord {
	_, newDB := i.oldDB()
	return slices.DeleteFunc(slices.Clone(i.osd.Volumes), func(volume v1alpha1.VolumeRecord) bool {
		return i.replacing() && !newDB && volume.Role != v1alpha1.RoleData
	})
}

func (i intent) retires(role v1alpha1.DiskRole) bool {
	return slices.ContainsFunc(i.retired(), func(volume v1alpha1.VolumeRecord) bool { return volume.Role == role })
}

// erases lists the volumes that are wiped, or cleared for the new OSD.
func (i intent) erases() []v1alpha1.VolumeRecord {
	return slices.DeleteFunc(slices.Clone(i.osd.Volumes), func(volume v1alpha1.VolumeRecord) bool {
		return volume.Dead || !i.spec.Zap && i.retires(volume.Role)
	})
}

// DescribeDisk names a volume's disk so that a person in front of the rack can find it.
func DescribeDisk(volume v1alpha1.VolumeRecord) string {
	name := "an unknown disk"
	if volume.Device != "" {
		name = "/dev/" + volume.Device
	}
	if volume.Device != "" && volume.Label == nil && len(volume.Links) == 0 {
		name = "the disk that was " + name // the name may be a healthy disk's by now
	}
	var facts []string
	if volume.Serial != "" {
		facts = append(facts, "serial "+volume.Serial)
	} else if volume.DiskID != "" {
		facts = append(facts, volume.DiskID)
	}
	if volume.Slot != "" {
		facts = append(facts, "slot "+volume.Slot)
	}
	if volume.Dead {
		facts = append(facts, "dead or gone")
	}
	if len(facts) == 0 {
		return name
	}
	return fmt.Sprintf("%s (%s)", name, strings.Join(facts, ", "))
}
