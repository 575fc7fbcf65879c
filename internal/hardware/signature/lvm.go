package signature

import (
	"hash/crc32"
	"maps"
	"slices"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

const (
	lvmLabel       = "LABELONE"
	lvmAreaMagic   = " LVM2 x[5A%r0N*>"
	lvmAreaHeader  = 512
	maxLVMMetadata = mib
)

var lvmRoles = map[string]v1alpha1.DiskRole{"block": v1alpha1.RoleData, "db": v1alpha1.RoleDB, "wal": v1alpha1.RoleWAL}

func probeLVM(v *volume) {
	for offset := 0; offset < 4*512; offset += 512 {
		label := v.head.slice(offset, 512)
		if !label.is(0, lvmLabel) || !label.is(24, "LVM2 001") {
			continue
		}
		header := label[min(label.le(20, 4), 512):]
		pv := lvmUUID(header.slice(0, 32))
		v.add(LVM, int64(offset+24), pv)
		for _, area := range metadataAreas(header) {
			if groups, ok := parseLVMText(readMetadata(v, area)); ok {
				v.found.OSDs = cephVolumes(groups, pv)
				break
			}
		}
		return
	}
}

// lvmUUID adds the dashes with which LVM prints an id.
func lvmUUID(id block) string {
	if len(id) != 32 {
		return ""
	}
	s := string(id)
	return identifier(strings.Join([]string{s[:6], s[6:10], s[10:14], s[14:18], s[18:22], s[22:26], s[26:]}, "-"), maxUUID)
}

// metadataAreas returns the offsets in the second of a PV header's two lists, which each end in a zero.
func metadataAreas(header block) (areas []int64) {
	const firstList, entry, mostAreas = 40, 16, 2
	at := firstList
	for header.le(at, 8) != 0 {
		at += entry
	}
	for at += entry; header.le(at, 8) != 0 && len(areas) < mostAreas; at += entry {
		areas = append(areas, int64(header.le(at, 8)))
	}
	return areas
}

// readMetadata returns the current text in an area's ring buffer, if its checksum holds.
func readMetadata(v *volume, area int64) string {
	header := v.at(area, lvmAreaHeader)
	ring, start, length := header.le(32, 8), header.le(40, 8), header.le(48, 8)
	if !header.is(4, lvmAreaMagic) || ring > uint64(v.size) || start >= ring || length > maxLVMMetadata {
		return ""
	}
	first := min(length, ring-start)
	text := slices.Concat(v.at(area+int64(start), int(first)), v.at(area+lvmAreaHeader, int(length-first)))
	if uint64(lvmChecksum(text)) != header.le(56, 4) {
		return ""
	}
	return string(text)
}

func lvmChecksum(data []byte) uint32 {
	const seed uint32 = 0xf597a6cf
	return ^crc32.Update(^seed, crc32.IEEETable, data)
}

// cephVolumes returns the logical volumes that ceph-volume has tagged and that have extents on one PV.
func cephVolumes(root *section, pv string) (osds []v1alpha1.OSDVolume) {
	for groupName, group := range root.each {
		var alias string
		for name, member := range group.sections["physical_volumes"].each {
			if member.value("id") == pv {
				alias = name
			}
		}
		for name, lv := range group.sections["logical_volumes"].each {
			if osd, ok := taggedOSD(lv); ok && liesOn(lv, alias) && len(osds) < maxOSDs {
				osd.LogicalVolume = identifier(groupName+"/"+name, 256)
				osds = append(osds, osd)
			}
		}
	}
	return osds
}

func liesOn(lv *section, alias string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(lv.sections)), func(segment *section) bool {
		return slices.Contains(segment.values["stripes"], alias)
	})
}

func taggedOSD(lv *section) (v1alpha1.OSDVolume, bool) {
	tags := map[string]string{}
	for _, tag := range lv.values["tags"] {
		key, value, _ := strings.Cut(tag, "=")
		// ceph-volume writes "null" until it knows the value.
		if value != "null" {
			tags[key] = identifier(value, maxUUID)
		}
	}
	osd := v1alpha1.OSDVolume{
		ID:                osdID(tags["ceph.osd_id"]),
		UUID:              tags["ceph.osd_fsid"],
		ClusterFSID:       tags["ceph.cluster_fsid"],
		Role:              lvmRoles[tags["ceph.type"]],
		LogicalVolumeUUID: identifier(lv.value("id"), maxUUID),
		Encrypted:         tags["ceph.encrypted"] == "1",
	}
	return osd, osd.UUID != "" && osd.Role != ""
}
