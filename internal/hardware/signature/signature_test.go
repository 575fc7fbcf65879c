package signature

import (
	"bytes"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

func TestAgreesWithBlkidAndWipefs(t *testing.T) {
	if *record {
		recordAll(t)
	}
	all := load(t)
	// These have a short serial number where others have a UUID.
	withoutUUID := []string{"vfat", "exfat", "ntfs", MBR, ZFS, BlueStore}
	for name := range recipes {
		t.Run(name, func(t *testing.T) {
			r := all[name]
			found := r.Made.probe(t).Signatures
			if (len(found) == 0) != (name == "zapped") {
				t.Fatalf("found %v, blkid found %q", found, r.Type)
			}
			for _, s := range found {
				if s.Type != "PMBR" && (s.Type != r.Type || s.UUID != r.UUID && !slices.Contains(withoutUUID, s.Type)) {
					t.Errorf("found %+v, blkid found %s %s", s, r.Type, r.UUID)
				}
			}
			maps.Copy(r.Made.Blocks, r.Wiped)
			if left := r.Made.probe(t); len(left.Signatures)+len(left.OSDs) > 0 {
				t.Errorf("after wipefs: %+v", left)
			}
		})
	}
}

func TestBackupsCountWithoutTheFirstCopy(t *testing.T) {
	all := load(t)
	for name, want := range map[string]string{"gpt": GPT, "luks2": LUKS} {
		disk := all[name].Made
		disk.write(0, make([]byte, 8*kib))
		if found := disk.probe(t).Signatures; len(found) != 1 || found[0].Type != want || found[0].Offset == 0 {
			t.Errorf("%s: found %v", name, found)
		}
	}
}

func TestBlueStoreNamesItsOSDFromAnyLabel(t *testing.T) {
	all := load(t)
	label := all["bluestore"].Made.block(0)
	want := []v1alpha1.OSDVolume{{ID: new(int32(7)), UUID: osdUUID, ClusterFSID: clusterFSID, Role: v1alpha1.RoleData}}
	for _, offset := range []int64{0, 1 << 30, 10 << 30, 100 << 30, 1000 << 30} {
		disk := image{Size: 4 << 40}
		disk.write(offset, label)
		if diff := cmp.Diff(Found{[]v1alpha1.Signature{{Type: BlueStore, Offset: offset, UUID: osdUUID}}, want}, disk.probe(t)); diff != "" {
			t.Errorf("label at %d:\n%s", offset, diff)
		}
	}

	reused := all["ext4"].Made
	reused.Size = 2 * gib
	reused.write(gib, label)
	if found := reused.probe(t); len(found.Signatures) != 2 || len(found.OSDs) != 0 {
		t.Errorf("a spare label under ext4: %+v", found)
	}

	db := image{Size: gib}
	db.write(0, bytes.Replace(label, []byte("\x04\x00\x00\x00main"), []byte("\x09\x00\x00\x00bluefs db"), 1))
	if osds := db.probe(t).OSDs; len(osds) != 1 || osds[0].Role != v1alpha1.RoleDB {
		t.Errorf("a DB label: %+v", osds)
	}
}

func TestLVMNamesTheOSDsOnThisPV(t *testing.T) {
	disk := load(t)["lvm"].Made
	want := []v1alpha1.OSDVolume{
		{ID: new(int32(3)), UUID: osdUUID, ClusterFSID: clusterFSID, Role: v1alpha1.RoleData, LogicalVolume: "ceph-vg/block", Encrypted: true},
		{ID: new(int32(12)), UUID: otherUUID, ClusterFSID: clusterFSID, Role: v1alpha1.RoleDB, LogicalVolume: "ceph-vg/db"},
	}
	check := func(when string) {
		osds := disk.probe(t).OSDs
		for i := range osds {
			if len(osds[i].LogicalVolumeUUID) == 38 {
				osds[i].LogicalVolumeUUID = ""
			}
		}
		if diff := cmp.Diff(want, osds); diff != "" {
			t.Errorf("%s:\n%s", when, diff)
		}
	}
	check("as LVM wrote it")

	const area = 4 * kib
	header := block(disk.block(area))
	ring, text := int64(header.le(32, 8)), make([]byte, header.le(48, 8))
	_, _ = disk.ReadAt(text, area+int64(header.le(40, 8)))
	disk.write(area+ring-512, text[:512])
	disk.write(area+lvmAreaHeader, text[512:])
	disk.write(area+40, littleEndian(uint32(ring-512)))
	check("wrapped around the ring's end")

	disk.write(area+lvmAreaHeader, []byte("torn"))
	want = nil
	check("with a wrong checksum")
}

func TestLVMTextIsBounded(t *testing.T) {
	for _, text := range []string{
		strings.Repeat("a {", 100_000),
		"vg {" + strings.Repeat("a {}", 100_000) + "}",
		`vg { tags = ["open`, `vg { id = "\`, "vg { id =", "}",
	} {
		if _, ok := parseLVMText(text); ok {
			t.Errorf("accepted %.30q", text)
		}
	}
}

func TestZFSSpareHasNoUberblocks(t *testing.T) {
	disk := image{Size: gib}
	writeZFS(&disk, 0, 3, 0)
	if found := disk.probe(t).Signatures; len(found) != 1 || found[0].Type != ZFS {
		t.Errorf("found %v", found)
	}
}

func TestUnknownDataIsNotBlank(t *testing.T) {
	noise := make([]byte, HeadSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for name, test := range map[string]struct {
		offset  int64
		data    []byte
		unknown bool
	}{
		"plain dm-crypt":          {0, noise, true},
		"a short header":          {0, []byte("MYDB\x01"), true},
		"one byte":                {4*kib - 1, []byte{1}, true},
		"erased flash":            {0, bytes.Repeat([]byte{0xff}, HeadSize), false},
		"old partitions' content": {17 * kib, noise, false},
	} {
		disk := image{Size: gib}
		disk.write(test.offset, test.data)
		if found := disk.probe(t).Signatures; slices.Equal(found, []v1alpha1.Signature{{Type: Unknown}}) != test.unknown {
			t.Errorf("%s: found %v", name, found)
		}
	}
}

// guarded fails reads from one offset on, and counts what is asked of it.
type guarded struct {
	*image
	badFrom int64
	asked   int
}

var errMedium = errors.New("medium error")

func (g *guarded) ReadAt(p []byte, offset int64) (int, error) {
	if g.asked += len(p); offset < 0 || offset+int64(len(p)) > g.badFrom {
		return 0, errMedium
	}
	return g.image.ReadAt(p, offset)
}

func TestAnUnreadablePartIsNotBlank(t *testing.T) {
	if _, err := Probe(&guarded{image: &image{}, badFrom: 9 * gib}, 16*gib); !errors.Is(err, errMedium) {
		t.Errorf("got %v", err)
	}
}

func TestDamagedImagesStayWithinBounds(t *testing.T) {
	all := load(t)
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"lvm", "bluestore", "gpt", "luks2", "mbr", "md-1.2"} {
		for round := range 300 {
			disk := image{Size: all[name].Made.Size, Blocks: maps.Clone(all[name].Made.Blocks)}
			for range 6 {
				header := []int64{60, 512 + 16, 512 + 64, 4*kib + 16}[random.IntN(4)]
				disk.write(header+random.Int64N(64), bytes.Repeat([]byte{[]byte{0, 0x7f, 0xff}[random.IntN(3)]}, 1+random.IntN(8)))
			}
			if round%3 == 0 {
				disk.Size = random.Int64N(80 * kib)
			}
			device := &guarded{image: &disk, badFrom: disk.Size}
			if _, err := Probe(device, disk.Size); err != nil || device.asked > 3*mib {
				t.Fatalf("%s, round %d: read %d bytes: %v", name, round, device.asked, err)
			}
		}
	}
}
