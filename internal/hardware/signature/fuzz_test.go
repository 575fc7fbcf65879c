package signature

import (
	"encoding/binary"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

func checkFitToPublish(t *testing.T, found Found, size int64) {
	var texts []string
	for _, signature := range found.Signatures {
		// A wipe zeroes what lies at each offset.
		if texts = append(texts, signature.UUID); signature.Offset < 0 || signature.Offset >= size {
			t.Errorf("%+v is outside %d bytes", signature, size)
		}
	}
	for _, osd := range found.OSDs {
		if texts = append(texts, osd.UUID, osd.ClusterFSID, osd.LogicalVolume, osd.LogicalVolumeUUID); osd.UUID == "" || osd.Role == "" || osd.ID != nil && *osd.ID < 0 {
			t.Errorf("it names the OSD %+v", osd)
		}
	}
	all := strings.Join(texts, "")
	if len(found.Signatures) > maxSignatures || len(found.OSDs) > maxOSDs+1 || strings.ContainsFunc(all, func(r rune) bool { return r <= ' ' || r > '~' }) {
		t.Errorf("it would publish %+v", found)
	}
}

// FuzzProbe writes over a part of an image that a real tool made, and cuts it to any size.
func FuzzProbe(f *testing.F) {
	all := load(f)
	names := slices.Sorted(maps.Keys(all))
	for i, name := range names {
		made := all[name].Made
		f.Add(uint8(i), made.Size, uint16(0), made.block(0)[:640])
		f.Add(uint8(i), int64(8*kib+1), uint16(4*kib), made.block(4 * kib)[:64])
	}
	f.Fuzz(func(t *testing.T, which uint8, size int64, offset uint16, damage []byte) {
		disk := image{Size: max(size, 0), Blocks: maps.Clone(all[names[int(which)%len(names)]].Made.Blocks)}
		disk.write(int64(offset), damage)
		device := &guarded{image: &disk, badFrom: disk.Size}
		found, err := Probe(device, disk.Size)
		if err != nil || device.asked > 3*mib {
			t.Fatalf("it read %d bytes: %v", device.asked, err)
		}
		checkFitToPublish(t, found, disk.Size)
		if disk.Size >= HeadSize && block(disk.block(0)).is(0, blueStoreMagic) && !slices.ContainsFunc(found.Signatures, isBlueStore) {
			t.Errorf("other bytes hid an OSD's label: %+v", found)
		}
	})
}

func isBlueStore(s v1alpha1.Signature) bool { return s.Type == BlueStore }

func (s *section) String() string {
	var text strings.Builder
	for key, values := range s.values {
		fmt.Fprintf(&text, "%s = [", key)
		for _, value := range values {
			fmt.Fprintf(&text, `"%s", `, value)
		}
		text.WriteString("]\n")
	}
	for name, inner := range s.each {
		fmt.Fprintf(&text, "%s {\n%s}\n", name, inner)
	}
	return text.String()
}

// FuzzLVMText mends the checksum, which FuzzProbe could never guess.
func FuzzLVMText(f *testing.F) {
	made := load(f)["lvm"].Made
	const area = 4 * kib
	header := block(made.block(area))
	start, written := area+int64(header.le(40, 8)), make([]byte, header.le(48, 8))
	_, _ = made.ReadAt(written, start)
	f.Add(string(written))
	f.Add("vg { # note\n a = [1, b] c { d = e } }")
	f.Fuzz(func(t *testing.T, text string) {
		disk := image{Size: made.Size, Blocks: maps.Clone(made.Blocks)}
		disk.write(start, []byte(text))
		disk.write(area+48, binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), lvmChecksum([]byte(text))))
		found := disk.probe(t)
		if checkFitToPublish(t, found, disk.Size); len(found.Signatures) == 0 || text == string(written) && len(found.OSDs) != 2 {
			t.Errorf("found %+v", found)
		}
		// String escapes nothing, so it cannot write a quote or a backslash back.
		if root, ok := parseLVMText(text); ok && !strings.ContainsAny(text, `"\`) {
			if again, _ := parseLVMText(root.String()); !reflect.DeepEqual(again, root) {
				t.Errorf("it came back as\n%s", again)
			}
		}
	})
}
