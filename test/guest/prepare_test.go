//go:build guest && linux

package guest

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/nodetask"
)

func volumeOf(t *testing.T, d disk, uuid string) v1alpha1.OSDVolume {
	t.Helper()
	for _, volume := range d.look(t).OSDs {
		if volume.UUID == uuid {
			return volume
		}
	}
	t.Fatalf("%s holds nothing of OSD %s", d.path, uuid)
	return v1alpha1.OSDVolume{}
}

// tagNames lists the keys of a logical volume's tags.
func tagNames(t *testing.T, volume v1alpha1.OSDVolume) string {
	t.Helper()
	return sh(t, `lvs --noheadings -o lv_tags "$1" | tr -d ' ' | tr , '\n' | cut -d= -f1 | sort | xargs`, volume.LogicalVolume)
}

// The old OSD is ceph-volume's own work, and ceph-volume starts the new one, as under Rook.
func TestReplaceEncryptedOSDThatSharesItsDBDisk(t *testing.T) {
	startMonitor(t)
	oldDisk, shared, replacement := newDisk(t), newDisk(t), newDisk(t)
	old, group := newOSD(ourCluster, 0), newGroup(t, shared)
	// ceph-volume's rollback would erase this one, for its number.
	stranger := newOSD(otherCluster, old.ID)
	kept := newVolume(t, group, stranger, "db")
	label(t, kept.path, stranger, 0)
	hold(t, kept.path)
	sh(t, `lvcreate -qq -y -L 2G -n db "$1"
		ceph-volume lvm prepare --no-systemd --dmcrypt --osd-id 0 --osd-fsid "$2" --data "$3" --block.db "$1/db"
		umount /var/lib/ceph/osd/ceph-0`, group, old.UUID, oldDisk.path)
	oldData, oldDB := volumeOf(t, oldDisk, old.UUID), volumeOf(t, shared, old.UUID)
	wantTags := tagNames(t, oldData)
	request := nodetask.Prepare{
		Old: old, DeviceClass: "fast", Encrypted: true, LVM: true,
		Data: nodetask.NewVolume{DiskID: replacement.id},
		DB:   &nodetask.NewVolume{DiskID: shared.id, Reuse: &oldDB},
	}
	refuses(t, request, "has not been destroyed")

	closing := nodetask.CloseEncrypted{OSD: old, VolumeUUIDs: []string{oldData.LogicalVolumeUUID, oldDB.LogicalVolumeUUID}}
	wantOpen(t, true, closing.VolumeUUIDs...)
	succeeds(t, closing)
	wantOpen(t, false, closing.VolumeUUIDs...)
	destroy(t, old)
	succeeds(t, planWipe(t, &old, oldDisk))
	oldDisk.wantBlank(t)

	// Each run starts from what the last one left. The last dies between tagging the DB and tagging the data.
	for _, words := range []string{"lvm pvcreate", "lvm lvcreate", "cryptsetup luksOpen", "lvm lvchange " + group + "/db --deltag"} {
		killAfter(t, request, words)
	}
	if got := succeeds(t, request); got != request.NewUUID() {
		t.Fatalf("the task said %q, want the uuid %s", got, request.NewUUID())
	}
	newDB := volumeOf(t, shared, request.NewUUID())
	if newDB.LogicalVolumeUUID != oldDB.LogicalVolumeUUID || !newDB.Encrypted || !hasLabel(t, kept.path, 0) {
		t.Errorf("the DB volume is %+v, and was %+v", newDB, oldDB)
	}
	for _, volume := range []v1alpha1.OSDVolume{newDB, volumeOf(t, replacement, request.NewUUID())} {
		if got := tagNames(t, volume); got != wantTags {
			t.Errorf("%s has the tags\n%s\nand ceph-volume writes\n%s", volume.LogicalVolume, got, wantTags)
		}
	}

	var listed map[string][]struct{ Type string }
	must(t, json.Unmarshal([]byte(sh(t, `ceph-volume lvm list --format json "$1"`, replacement.path)), &listed))
	if len(listed["0"]) == 0 || listed["0"][0].Type != "block" {
		t.Errorf("ceph-volume lists %+v", listed)
	}
	sh(t, `ceph-volume lvm activate --no-systemd 0 "$1"`, request.NewUUID())
	runOSD(t, old.ID, request.NewUUID())
	if class := sh(t, `ceph osd crush get-device-class 0`); class != "fast" {
		t.Errorf("the class is %q", class)
	}
	// Replayed against the running successor, no task touches it.
	succeeds(t, request)
	succeeds(t, closing)
	succeeds(t, planWipe(t, &old, shared))
	wantOpen(t, true, newDB.LogicalVolumeUUID)
}

func TestPrepareRawOSD(t *testing.T) {
	startMonitor(t)
	old, d := newOSD(ourCluster, 1), newDisk(t)
	request := nodetask.Prepare{Old: old, Data: nodetask.NewVolume{DiskID: d.id}}
	sh(t, `ceph osd new "$1" 1`, old.UUID)
	destroy(t, old)

	label(t, d.path, newOSD(otherCluster, 1), 10*gib)
	refuses(t, request, "spare BlueStore label")
	succeeds(t, planWipe(t, nil, d))

	out, err := intercept(t, request, "ceph-osd --mkfs", "echo the disk is bad >&2; exit 1")
	if err == nil || !strings.Contains(string(out), nodetask.FailedPrefix) || !strings.Contains(string(out), "the disk is bad") {
		t.Fatalf("a failed mkfs gave %v: %s", err, out)
	}
	if entry := entryOf(t, old.ID); entry.UUID != request.NewUUID() {
		t.Fatalf("a failed run lost the id: %+v", entry)
	}
	killAfter(t, request, "ceph osd purge-new")
	killAfter(t, request, "ceph-osd --mkfs")
	succeeds(t, request)

	sh(t, `ceph-volume raw activate --no-systemd --device "$1"`, d.path)
	runOSD(t, old.ID, request.NewUUID())
	other := request
	other.Old.UUID, other.Data.DiskID = newOSD(ourCluster, 1).UUID, newDisk(t).id
	refuses(t, other, "belongs to another OSD")
}

// A failed DB disk takes its OSDs with it. Their data volumes are used again, and they share a new DB disk.
func TestPrepareSharesANewDBDisk(t *testing.T) {
	startMonitor(t)
	data, db := newDisk(t), newDisk(t)
	group := newGroup(t, data)
	var requests []nodetask.Prepare
	for _, id := range []int32{2, 3} {
		old := newOSD(ourCluster, id)
		label(t, newVolume(t, group, old, "block").path, old, 0, gib)
		requests = append(requests, nodetask.Prepare{
			Old: old, LVM: true,
			Data: nodetask.NewVolume{DiskID: data.id, Reuse: new(volumeOf(t, data, old.UUID))},
			DB:   &nodetask.NewVolume{DiskID: db.id, SharedBy: []int32{2, 3}},
		})
	}
	requests[0].WAL = &nodetask.NewVolume{DiskID: db.id, SharedBy: []int32{2, 3}, MaxBytes: gib}
	succeeds(t, requests[0])

	thief := requests[1]
	thief.Data.Reuse = requests[0].Data.Reuse
	refuses(t, thief, "now belongs to another OSD")
	alone := requests[1]
	alone.DB = &nodetask.NewVolume{DiskID: db.id}
	refuses(t, alone, "it is not free")

	succeeds(t, requests[1])
	// The disk has 3071 extents of 4 MiB.
	if got := sh(t, `lvs --devices "$1" --noheadings -o seg_size_pe -O seg_size_pe | xargs`, db.path); got != fmt.Sprint(256, 767, 1535) {
		t.Errorf("the new disk's volumes have %s extents", got)
	}
}
