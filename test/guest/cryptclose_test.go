//go:build guest && linux

package guest

import (
	"os"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/internal/nodetask"
)

func wantOpen(t *testing.T, want bool, names ...string) {
	t.Helper()
	for _, name := range names {
		if _, err := os.Lstat("/dev/mapper/" + name); isOpen(name) != want || (err == nil) != want {
			t.Errorf("mapping %s: open = %t, device file: %v; want open = %t", name, isOpen(name), err, want)
		}
	}
}

func TestCloseTakesOnlyThisOSDsMappings(t *testing.T) {
	osd := newOSD(ourCluster, 0)
	data, shared := newGroup(t, newDisk(t)), newGroup(t, newDisk(t))
	block := newVolume(t, data, osd, "block").encrypted(t)
	db := newVolume(t, shared, osd, "db").encrypted(t)
	wal := newVolume(t, shared, osd, "wal").encrypted(t)
	neighbour := newVolume(t, shared, newOSD(ourCluster, 1), "db").encrypted(t)
	successor := newVolume(t, shared, newOSD(ourCluster, 0), "db").encrypted(t)
	// Even its uuid is the same.
	foreign := newVolume(t, shared, nodetask.OSD{ClusterFSID: otherCluster, UUID: osd.UUID}, "block").encrypted(t)
	// The request is stale: it lists a volume that the successor has taken over.
	request := nodetask.CloseEncrypted{OSD: osd, VolumeUUIDs: []string{successor.uuid}, BlockPath: neighbour.path}

	release := hold(t, "/dev/mapper/"+db.uuid)
	refuses(t, request, db.uuid+" is in use")
	wantOpen(t, true, block.uuid, db.uuid, wal.uuid)
	release()

	succeeds(t, request)
	wantOpen(t, false, block.uuid, db.uuid, wal.uuid)
	if again := succeeds(t, request); !strings.Contains(again, "no open mapping") {
		t.Errorf("the second run said %q", again)
	}
	wantOpen(t, true, neighbour.uuid, successor.uuid, foreign.uuid)
}

func TestCloseAfterTheDiskHasVanished(t *testing.T) {
	dead := newDisk(t)
	group := newGroup(t, dead)
	unrecorded, recorded, byPath := newOSD(ourCluster, 2), newOSD(ourCluster, 3), newOSD(ourCluster, 4)
	volumes := []volume{
		newVolume(t, group, unrecorded, "block").encrypted(t),
		newVolume(t, group, recorded, "db").encrypted(t),
		// Its name does not give it away, as with a volume that its user made.
		newVolume(t, group, byPath, "data").encrypted(t),
	}
	dead.vanish(t)
	for i, request := range []nodetask.CloseEncrypted{
		{OSD: unrecorded},
		{OSD: recorded, VolumeUUIDs: []string{volumes[1].uuid}},
		{OSD: byPath, BlockPath: volumes[2].path},
	} {
		wantOpen(t, true, volumes[i].uuid)
		succeeds(t, request)
		wantOpen(t, false, volumes[i].uuid)
	}
}

// An OSD on a PersistentVolumeClaim has no logical volume, and so no tags.
func TestCloseByTheLabelInside(t *testing.T) {
	osd, other := newOSD(ourCluster, 5), newOSD(otherCluster, 5)
	label(t, encrypt(t, newDisk(t).path, "set1-data-0-block-dmcrypt"), osd, 0)
	label(t, encrypt(t, newDisk(t).path, "set1-data-1-block-dmcrypt"), other, 0)
	succeeds(t, nodetask.CloseEncrypted{OSD: osd, BlockPath: "/dev/mapper/set1-data-1-block-dmcrypt"})
	wantOpen(t, false, "set1-data-0-block-dmcrypt")
	wantOpen(t, true, "set1-data-1-block-dmcrypt")
}
