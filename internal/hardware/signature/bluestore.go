package signature

import (
	"slices"
	"strconv"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

const (
	blueStoreMagic = "bluestore block device"
	// blueStoreBody follows two lines of text: the magic and the OSD's UUID.
	blueStoreBody = 60
)

// BlueStoreOffsets are the places of a BlueStore label. Ceph 19.2 added all but the first.
var BlueStoreOffsets = []int64{0, gib, 10 * gib, 100 * gib, 1000 * gib}

var blueStoreRoles = map[string]v1alpha1.DiskRole{
	"main":       v1alpha1.RoleData,
	"bluefs db":  v1alpha1.RoleDB,
	"bluefs wal": v1alpha1.RoleWAL,
}

func probeBlueStore(v *volume) {
	// A spare label that outlived its OSD under another format names no user of the disk.
	reformatted := len(v.found.Signatures) > 0
	var osds []v1alpha1.OSDVolume
	for _, offset := range BlueStoreOffsets {
		label := v.at(offset, 4*kib)
		if !label.is(0, blueStoreMagic) {
			continue
		}
		osd, ok := parseBlueStore(label)
		v.add(BlueStore, offset, osd.UUID)
		if ok && len(osds) == 0 && (offset == 0 || !reformatted) {
			osds = append(osds, osd)
		}
	}
	v.found.OSDs = slices.Concat(v.found.OSDs, osds)
}

// parseBlueStore decodes Ceph's bluestore_bdev_label_t.
func parseBlueStore(label block) (osd v1alpha1.OSDVolume, ok bool) {
	const versionAndLength, uuid, sizeAndBirth = 6, 16, 16
	osd.UUID = label.uuid(blueStoreBody + versionAndLength)
	at := blueStoreBody + versionAndLength + uuid + sizeAndBirth
	number := func() int {
		at += 4
		return int(min(label.le(at-4, 4), uint64(len(label))))
	}
	text := func() string {
		length := number()
		at += length
		return string(label.slice(at-length, length))
	}
	osd.Role, ok = blueStoreRoles[text()]
	for pairs := number(); pairs > 0 && at < len(label); pairs-- {
		switch key, value := text(), text(); key {
		case "whoami":
			osd.ID = osdID(value)
		case "ceph_fsid":
			osd.ClusterFSID = identifier(value, maxUUID)
		}
	}
	return osd, ok && osd.UUID != ""
}

func osdID(text string) *int32 {
	id, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return nil
	}
	return new(int32(id))
}
