//go:build guest && linux

package guest

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/internal/nodetask"
)

const gib = 1 << 30

func planWipe(t *testing.T, osd *nodetask.OSD, disks ...disk) nodetask.Wipe {
	t.Helper()
	request := nodetask.Wipe{OSD: osd}
	for _, d := range disks {
		request.Disks = append(request.Disks, nodetask.TargetOf(d.look(t)))
	}
	return request
}

func TestWipeRawOSD(t *testing.T) {
	d, osd := newDisk(t), newOSD(ourCluster, 0)
	label(t, d.path, osd, 0, gib, 10*gib)
	request := planWipe(t, &osd, d)

	release := hold(t, d.path)
	refuses(t, request, "is in use")
	release()
	refuses(t, planWipe(t, new(newOSD(ourCluster, 0)), d), "does not name osd.0")
	refuses(t, planWipe(t, &nodetask.OSD{ClusterFSID: otherCluster, UUID: osd.UUID}, d), "does not name osd.0")
	if !hasLabel(t, d.path, 0) {
		t.Fatal("a refused wipe erased the label")
	}

	// This is what a kill after the first write leaves, and what wipefs takes for blank.
	sh(t, `dd if=/dev/zero "of=$1" bs=1M count=1 conv=fsync`, d.path)
	succeeds(t, request)
	if hasLabel(t, d.path, gib) || hasLabel(t, d.path, 10*gib) {
		t.Error("a spare label is left")
	}
	succeeds(t, request)
	d.wantBlank(t)

	label(t, d.path, newOSD(ourCluster, 0), 0)
	refuses(t, request, "has changed")
}

func TestWipeLeavesNeighboursOnASharedDisk(t *testing.T) {
	data, shared := newDisk(t), newDisk(t)
	osd, neighbour := newOSD(ourCluster, 1), newOSD(otherCluster, 1)
	group := newGroup(t, shared)
	block := newVolume(t, newGroup(t, data), osd, "block").encrypted(t)
	db, kept := newVolume(t, group, osd, "db"), newVolume(t, group, neighbour, "db")
	label(t, db.path, osd, 0, gib)
	label(t, kept.path, neighbour, 0)
	request := planWipe(t, &osd, data, shared)

	release := hold(t, db.path)
	refuses(t, request, "is in use")
	wantOpen(t, true, block.uuid)
	release()

	// After a reboot, nothing has activated the volume of a destroyed OSD.
	sh(t, `lvchange -an "$1"`, db.path)
	release = hold(t, kept.path)
	killAfter(t, request, "lvm lvchange")
	succeeds(t, request)
	succeeds(t, request)
	release()
	data.wantBlank(t)
	if left := shared.look(t).OSDs; len(left) != 1 || left[0].UUID != neighbour.UUID || !hasLabel(t, kept.path, 0) {
		t.Errorf("the shared disk holds %+v", left)
	}
	// The DB volume began 1 MiB into the disk.
	if hasLabel(t, shared.path, 1<<20) || hasLabel(t, shared.path, 1<<20+gib) {
		t.Error("a label is left where the DB volume was")
	}

	succeeds(t, planWipe(t, &neighbour, shared))
	shared.wantBlank(t)
}

func TestWipeInAGroupOfSeveralDisks(t *testing.T) {
	first, second := newDisk(t), newDisk(t)
	osd, group := newOSD(ourCluster, 2), newGroup(t, first, second)
	newVolume(t, group, osd, "db")
	sh(t, `lvcreate -qq -y -i 2 -L 16M -n striped "$1"`, group)
	refuses(t, planWipe(t, nil, first), "lies on it and on")
	succeeds(t, planWipe(t, &osd, first))
	if got := sh(t, `lvs --noheadings -o lv_name,vg_missing_pv_count --separator , "$1"`, group); got != "striped,0" {
		t.Errorf("the group has %q", got)
	}
}

func TestWipePartitions(t *testing.T) {
	two, one, osd := newDisk(t), newDisk(t), newOSD(ourCluster, 3)
	sh(t, `sgdisk -n 1:0:+2G -n 2:0:0 "$1"; sgdisk -n 1:0:0 "$2"`, two.path, one.path)
	label(t, two.path+"1", osd, 0, gib)
	label(t, two.path+"2", newOSD(ourCluster, 4), 0)
	label(t, one.path+"1", osd, 0)
	release := hold(t, two.path+"2")
	succeeds(t, planWipe(t, &osd, two, one))
	one.wantBlank(t)
	if hasLabel(t, two.path+"1", 0) || hasLabel(t, two.path+"1", gib) || !hasLabel(t, two.path+"2", 0) {
		t.Errorf("the disk with two partitions holds %+v", two.look(t).OSDs)
	}

	refuses(t, planWipe(t, nil, two), "is in use")
	release()
	succeeds(t, planWipe(t, nil, two))
	two.wantBlank(t)
	if hasLabel(t, two.path, 1<<20+2*gib) {
		t.Error("the second partition's label is left")
	}
}

func TestWipeOfAWholeDiskNeedsNoProgram(t *testing.T) {
	d := newDisk(t)
	group := newGroup(t, d)
	crypt := newVolume(t, group, newOSD(ourCluster, 5), "block").encrypted(t)
	stale := planWipe(t, nil, d)
	newVolume(t, group, newOSD(ourCluster, 6), "block")
	refuses(t, stale, "holds a new OSD")

	cmd := taskCommand(t, planWipe(t, nil, d))
	cmd.Env = []string{"PATH=/nowhere"}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	d.wantBlank(t)
	wantOpen(t, false, crypt.uuid)
	if _, err := os.Stat("/dev/" + group); err == nil {
		t.Error("the group's folder is left in /dev, and LVM would refuse its name")
	}
}

func TestWipeChecksEveryDiskFirst(t *testing.T) {
	first, second := newDisk(t), newDisk(t)
	label(t, first.path, newOSD(ourCluster, 7), 0)
	request := planWipe(t, nil, first, second)
	request.Disks[1].SizeBytes--
	refuses(t, request, fmt.Sprintf("it has %d bytes", DiskSize))
	second.vanish(t)
	refuses(t, request, "no such disk")
	if !hasLabel(t, first.path, 0) {
		t.Error("a refused wipe erased the first disk")
	}
}

func TestWipeNoticesLostWrites(t *testing.T) {
	d, osd := newDisk(t), newOSD(ourCluster, 8)
	lv := newVolume(t, newGroup(t, d), osd, "block")
	label(t, lv.path, osd, 0)
	name := sh(t, `dmsetup info -c --noheadings -o name "$1"`, lv.path)
	sh(t, `dmsetup reload "$1" --table "0 2252800 flakey $2 2048 0 600 1 drop_writes"; dmsetup resume "$1"`, name, d.path)
	if message, ok := runTask(t, planWipe(t, nil, d)); ok || !strings.HasPrefix(message, nodetask.FailedPrefix) || !strings.Contains(message, "still has a ceph_bluestore label") {
		t.Errorf("the wipe said %q", message)
	}
}
