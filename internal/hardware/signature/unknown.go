package signature

import (
	"math/bits"
	"slices"
)

// probeUnknown keeps a disk with data that we cannot name, such as plain
// dm-crypt or a database's raw device, from passing for blank.
//
// Only the first block counts, since sgdisk --zap-all clears little more.
// wipefs clears less still, just the magic bytes, so a known header whose
// magic is zero shows that someone meant the disk to be reused.
func probeUnknown(v *volume) {
	first := v.head[:min(len(v.head), 4*kib)]
	if len(v.found.Signatures) > 0 || first.all(0) || first.all(0xff) {
		return
	}
	wiped := []func(block) bool{
		wipedExt, wipedXFS, wipedF2FS, wipedFAT, wipedSwap, wipedLUKS, wipedLVM, wipedRAID, wipedBlueStore, wipedGPT, wipedMBR,
	}
	if !slices.ContainsFunc(wiped, func(test func(block) bool) bool { return test(v.head) }) {
		v.add(Unknown, 0, "")
	}
}

func isBlockSize(n uint64) bool { return bits.OnesCount64(n) == 1 && n >= 512 && n <= 64*kib }

func wipedExt(head block) bool {
	super := head.slice(extSuperblock, kib)
	logBlockSize, blocksPerGroup, revision := super.le(24, 4), super.le(32, 4), super.le(76, 4)
	return head.zero(extMagic, 2) && revision == 1 && logBlockSize <= 6 && blocksPerGroup != 0 && blocksPerGroup%8 == 0
}

func wipedXFS(head block) bool {
	return head.zero(0, 4) && isBlockSize(head.be(4, 4)) && isBlockSize(head.be(102, 2))
}

func wipedF2FS(head block) bool {
	const logBlockSize = 12
	return head.zero(kib, 4) && head.le(kib+4, 2) == 1 && head.le(kib+16, 4) == logBlockSize
}

// wipedFAT covers NTFS and exFAT too.
func wipedFAT(head block) bool {
	parameters := isBlockSize(head.le(11, 2)) && head.le(21, 1) >= 0xf0
	return head.zero(mbrMagic, 2) && (parameters || head.is(0, "\xeb\x76\x90") && head.zero(3, 8))
}

func wipedSwap(head block) bool {
	version, lastPage := head.le(kib, 4), head.le(kib+4, 4)
	return version == 1 && lastPage != 0 && head.zero(2*kib, 2*kib)
}

func wipedLUKS(head block) bool {
	version := head.be(6, 2)
	return head.zero(0, 6) && (version == 1 || version == 2) && head.is(168+8, "-")
}

func wipedLVM(head block) bool {
	return head.is(512, lvmLabel) && head.zero(512+24, 8)
}

// wipedRAID knows md 1.1, the one version that lies in the first block.
func wipedRAID(head block) bool {
	return head.zero(0, 4) && head.le(4, 4) == 1 && head.uuid(16) != "" && head.zero(kib, 3*kib)
}

func wipedBlueStore(head block) bool {
	return head.zero(0, len(blueStoreMagic)) && head.is(len(blueStoreMagic), "\n") && head.is(blueStoreBody-1, "\n")
}

func wipedGPT(head block) bool {
	const header = "\x00\x00\x00\x00\x00\x00\x00\x00" + "\x00\x00\x01\x00" + "\x5c\x00\x00\x00"
	return head.is(512, header) || head.is(4*kib, header)
}

func wipedMBR(head block) bool {
	const diskID = 440
	used := false
	for entry := range slices.Chunk(head.slice(mbrEntries, 64), 16) {
		if entry.all(0) {
			continue
		}
		if boot := entry[0]; boot&^0x80 != 0 || entry[4] == 0 || entry.zero(8, 4) || entry.zero(12, 4) {
			return false
		}
		used = true
	}
	empty := head.zero(0, diskID) && head.zero(512, 4*kib-512)
	return head.zero(mbrMagic, 2) && (used || empty)
}
