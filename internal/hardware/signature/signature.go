// Package signature recognises what a block device holds from its bytes.
// Anyone who can write to a disk chooses those bytes, so every length and
// offset found there is checked before use.
package signature

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// The types that callers tell apart. The names are blkid's, except Unknown.
const (
	BlueStore = "ceph_bluestore"
	LVM       = "LVM2_member"
	LUKS      = "crypto_LUKS"
	RAID      = "linux_raid_member"
	ZFS       = "zfs_member"
	GPT       = "gpt"
	MBR       = "dos"
	// Unknown is data in the first block that no known format accounts for.
	Unknown = "unknown"
)

const (
	kib = 1 << 10
	mib = 1 << 20
	gib = 1 << 30

	// HeadSize covers the first superblock of nearly every format, so one read finds them.
	HeadSize = 68 * kib

	maxSignatures = 32
	maxOSDs       = 256
)

// Found is what one disk or partition holds.
type Found struct {
	Signatures []v1alpha1.Signature
	OSDs       []v1alpha1.OSDVolume
}

// Probe reads a disk or partition of the given size. Any failed read is an
// error, since the part that could not be read might hold a signature.
func Probe(device io.ReaderAt, size int64) (Found, error) {
	v := &volume{device: device, size: size}
	v.head = v.at(0, int(min(size, HeadSize)))
	for _, probe := range []func(*volume){
		probeMagics, probeExt, probeSwap, probeLUKS, probeRAID, probeZFS, probeLVM, probeTables, probeBlueStore, probeUnknown,
	} {
		probe(v)
	}
	if v.err != nil {
		return Found{}, v.err
	}
	return v.found, nil
}

// volume is a probe under way. Its first error stops all further reading.
type volume struct {
	device io.ReaderAt
	size   int64
	head   block
	found  Found
	err    error
}

// at returns the bytes at an offset, or none if they are not all on the volume.
func (v *volume) at(offset int64, length int) block {
	if v.err != nil || offset < 0 || length <= 0 || offset > v.size-int64(length) {
		return nil
	}
	if offset+int64(length) <= int64(len(v.head)) {
		return v.head.slice(int(offset), length)
	}
	data := make([]byte, length)
	if n, err := v.device.ReadAt(data, offset); n < length {
		v.err = fmt.Errorf("read at byte %d: %w", offset, err)
		return nil
	}
	return data
}

func (v *volume) add(kind string, offset int64, uuid string) {
	if len(v.found.Signatures) < maxSignatures {
		v.found.Signatures = append(v.found.Signatures, v1alpha1.Signature{Type: kind, Offset: offset, UUID: uuid})
	}
}

func (v *volume) has(kinds ...string) bool {
	return slices.ContainsFunc(v.found.Signatures, func(s v1alpha1.Signature) bool { return slices.Contains(kinds, s.Type) })
}

// block is bytes from a device. Whatever lies outside it reads as empty or zero.
type block []byte

func (b block) slice(offset, length int) block {
	if offset < 0 || length < 0 || offset > len(b)-length {
		return nil
	}
	return b[offset : offset+length]
}

func (b block) is(offset int, text string) bool { return string(b.slice(offset, len(text))) == text }

func (b block) all(value byte) bool { return bytes.Count(b, []byte{value}) == len(b) }

func (b block) zero(offset, length int) bool { return b.slice(offset, length).all(0) }

// le reads a little-endian number of the given width.
func (b block) le(offset, width int) (n uint64) {
	for _, digit := range slices.Backward(b.slice(offset, width)) {
		n = n<<8 | uint64(digit)
	}
	return n
}

// be reads a big-endian number of the given width.
func (b block) be(offset, width int) (n uint64) {
	for _, digit := range b.slice(offset, width) {
		n = n<<8 | uint64(digit)
	}
	return n
}

// uuid prints 16 bytes in the usual form.
func (b block) uuid(offset int) string {
	id := []byte(b.slice(offset, 16))
	if block(id).all(0) {
		return ""
	}
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}

// identifier passes text that is fit to publish as a name or UUID, and drops any other.
func identifier(text string, limit int) string {
	if len(text) > limit || bytes.ContainsFunc([]byte(text), func(r rune) bool { return r <= ' ' || r > '~' }) {
		return ""
	}
	return text
}
