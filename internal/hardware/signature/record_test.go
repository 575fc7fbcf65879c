package signature

import (
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var record = flag.Bool("record", false, "make "+recordings+" anew; needs root, a free loop device, and the programs in recipes")

const (
	recordings = "testdata/images.json.gz"

	osdUUID     = "0a1b2c3d-1111-4222-8333-444455556666"
	otherUUID   = "0a1b2c3d-7777-4888-8999-aaaabbbbcccc"
	clusterFSID = "f5f5f5f5-0000-4000-8000-123456789abc"
)

// recording is the two ends of an image that a real tool made.
type recording struct {
	Made image
	// Wiped has the blocks that wipefs --all changed.
	Wiped map[int64][]byte
	// Type and UUID are what blkid said.
	Type, UUID string
}

// recipes are shell lines that format the file $1. Where a format needs a
// kernel driver we write its superblock ourselves, and blkid vouches for it.
var recipes = map[string]struct {
	script string
	write  func(*image)
}{
	"ext2":      {script: `mkfs.ext2 -q $1`},
	"ext3":      {script: `mkfs.ext3 -q $1`},
	"ext4":      {script: `mkfs.ext4 -q $1`},
	"xfs":       {script: `mkfs.xfs -q $1`},
	"btrfs":     {script: `mkfs.btrfs -q $1`},
	"f2fs":      {script: `mkfs.f2fs -q $1`},
	"fat16":     {script: `mkfs.vfat -F 16 $1`},
	"fat32":     {script: `mkfs.vfat -F 32 $1`},
	"exfat":     {script: `mkfs.exfat $1`},
	"ntfs":      {script: `mkntfs -QFq $1`},
	"swap":      {script: `mkswap $1`},
	"swap-64k":  {script: `mkswap -p 65536 $1`},
	"bcache":    {script: `make-bcache -B $1`},
	"mbr":       {script: `printf 'label: dos\n,100M\n,\n' | sfdisk -q $1`},
	"mbr-empty": {script: `echo 'label: dos' | sfdisk -q $1`},
	"gpt":       {script: `printf 'label: gpt\n,100M\n,\n' | sfdisk -q $1`},
	"zapped":    {script: `mkfs.xfs -q $1 && sgdisk -n 1:0:0 $1 && sgdisk --zap-all $1`},
	"luks1":     {script: `printf key | cryptsetup luksFormat -q --type luks1 --pbkdf-force-iterations 1000 $1 -`},
	"luks2":     {script: `printf key | cryptsetup luksFormat -q --type luks2 --pbkdf pbkdf2 --pbkdf-force-iterations 1000 $1 -`},
	"bluestore": {script: `mkdir $1.osd && ln -s $1 $1.osd/block && ceph-osd -c /dev/null --no-mon-config --mkfs -i 7 --log-file= --admin-socket= ` +
		`--osd-data $1.osd --osd-uuid ` + osdUUID + ` --fsid ` + clusterFSID},
	// Two PVs; the first, which is recorded, has the block and db volumes but not the wal.
	"lvm": {script: `truncate -s 64M $1.b; a=$(losetup -f --show $1); trap 'losetup -d $a $b' EXIT; b=$(losetup -f --show $1.b)
		o="--devices $a,$b --driverloaded n --nolocking -An"; tags() { for t; do printf ' --addtag ceph.%s' $t; done; }
		lvm vgcreate $o --addtag 'a=b' ceph-vg $a $b
		lvm lvcreate $o -an -Zn -L8M -n block ceph-vg $a $(tags osd_id=3 type=block encrypted=1 osd_fsid=` + osdUUID + ` cluster_fsid=` + clusterFSID + `)
		lvm lvcreate $o -an -Zn -L8M -n db ceph-vg $a $(tags osd_id=12 type=db encrypted=0 osd_fsid=` + otherUUID + ` cluster_fsid=` + clusterFSID + `)
		lvm lvcreate $o -an -Zn -L8M -n wal ceph-vg $b $(tags osd_id=12 type=wal osd_fsid=` + otherUUID + `)
		lvm lvcreate $o -an -Zn -L8M -n unfinished ceph-vg $a $(tags osd_id=null type=null osd_fsid=null)
		lvm lvcreate $o -an -Zn -L8M -n removed ceph-vg $a $(tags osd_id=4 type=block osd_fsid=` + otherUUID + `)
		lvm lvremove $o -y ceph-vg/removed`},
	"md-0.90": {write: func(i *image) {
		i.write(i.Size-64*kib, littleEndian(mdMagic, 0, 90, 0, 0, 0x01020304, 0, 1, 1024, 0, 0, 0, 0, 0x05060708, 0x090a0b0c, 0x0d0e0f10))
	}},
	"md-1.0": {write: func(i *image) { writeMD1(i, i.Size-8*kib) }},
	"md-1.1": {write: func(i *image) { writeMD1(i, 0) }},
	"md-1.2": {write: func(i *image) { writeMD1(i, 4*kib) }},
	"zfs":    {write: func(i *image) { writeZFS(i, i.Size-zfsLabelSize, 0, 8) }},
}

func littleEndian(words ...uint32) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, words)
	return data
}

func writeMD1(i *image, offset int64) {
	i.write(offset, littleEndian(mdMagic, 1, 0, 0, 1, 2, 3, 4))
	i.write(offset+144, littleEndian(uint32(offset/512)))
}

func writeZFS(i *image, label int64, state byte, uberblocks int64) {
	const pair = "\x00\x00\x00\x24\x00\x00\x00\x20\x00\x00\x00\x05state\x00\x00\x00\x00\x00\x00\x08\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00"
	i.write(label+zfsConfig, append([]byte("\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x01"+pair), state))
	for n := range uberblocks {
		i.write(label+zfsUberblocks+n*kib, littleEndian(0x00bab10c, 0, 5000))
	}
}

func recordAll(t *testing.T) {
	all := map[string]recording{}
	for name, recipe := range recipes {
		path := filepath.Join(t.TempDir(), name)
		run := func(script string) string {
			var stderr strings.Builder
			cmd := exec.CommandContext(t.Context(), "sh", "-ec", script, "sh", path)
			cmd.Stderr = &stderr
			out, err := cmd.Output()
			if err != nil {
				t.Fatalf("%s: %v\n%s%s", name, err, out, &stderr)
			}
			return strings.TrimSpace(string(out))
		}
		drawn := &image{Size: 320 * mib}
		if recipe.write != nil {
			recipe.write(drawn)
		}
		drawn.save(t, path)
		run(recipe.script)
		r := recording{
			Made:  ends(t, path),
			Wiped: map[int64][]byte{},
			Type:  run(`blkid -p -o value -s TYPE -s PTTYPE $1 | head -1`),
			UUID:  run(`blkid -p -o value -s UUID -s PTUUID $1 | head -1`),
		}
		run(`wipefs --all --force $1`)
		wiped := ends(t, path)
		for offset, before := range r.Made.Blocks {
			if after := wiped.block(offset); !slices.Equal(before, after) {
				r.Wiped[offset] = after
			}
		}
		all[name] = r
	}
	file, err := os.Create(recordings)
	must(t, err)
	defer file.Close()
	packed := gzip.NewWriter(file)
	must(t, json.NewEncoder(packed).Encode(all))
	must(t, packed.Close())
}

// ends reads the start and the end of a file, where the tools put all their signatures.
func ends(t *testing.T, path string) image {
	file, err := os.Open(path)
	must(t, err)
	defer file.Close()
	info, err := file.Stat()
	must(t, err)
	i := image{Size: info.Size()}
	for offset, length := range map[int64]int{0: HeadSize, i.Size - zfsLabelSize: zfsLabelSize} {
		data := make([]byte, length)
		_, err := file.ReadAt(data, offset)
		must(t, err)
		for piece := range slices.Chunk(data, blockSize) {
			if !block(piece).all(0) {
				i.write(offset, piece)
			}
			offset += blockSize
		}
	}
	return i
}
