package signature

import "strings"

const maxUUID = 64

// magics are the formats that fixed bytes at a fixed place give away.
var magics = []struct {
	kind   string
	offset int64
	magic  string
	// uuid is the offset of a binary UUID, or 0 for none.
	uuid int
}{
	{"xfs", 0, "XFSB", 32},
	{"btrfs", 64*kib + 64, "_BHRfS_M", 64*kib + 32},
	{"f2fs", kib, "\x10\x20\xf5\xf2", kib + 108},
	{"vfat", 54, "FAT12   ", 0},
	{"vfat", 54, "FAT16   ", 0},
	{"vfat", 82, "FAT32   ", 0},
	{"ntfs", 3, "NTFS    ", 0},
	{"exfat", 3, "EXFAT   ", 0},
	{"ReFS", 3, "ReFS\x00", 0},
	{"BitLocker", 3, "-FVE-FS-", 0},
	{"bcache", 4*kib + 24, "\xc6\x85\x73\xf6\x4e\x1a\x45\xca\x82\x65\xf5\x7f\x48\xba\x6d\x81", 4*kib + 40},
	{"bcachefs", 4*kib + 24, "\xc6\x85\x73\xf6\x66\xce\x90\xa9\xd9\x6a\x60\xcf\x80\x3d\xf7\xef", 4*kib + 56},
	{"squashfs", 0, "hsqs", 0},
	{"erofs", kib, "\xe2\xe1\xf5\xe0", kib + 48},
	{"iso9660", 32*kib + 1, "CD001", 0},
	{"udf", 32*kib + 1, "BEA01", 0},
	{"jfs", 32 * kib, "JFS1", 0},
	{"reiserfs", 64*kib + 52, "ReIsEr", 0},
	{"gfs2", 64 * kib, "\x01\x16\x19\x70", 0},
	{"ocfs2", 8 * kib, "OCFSV2", 0},
	{"oracleasm", 32, "ORCLDISK", 0},
	{"vdo", 0, "dmvdo001", 0},
	{"stratis", 512 + 4, "!Stra0tis\x86\xff\x02^\x41rh", 0},
	{"VMFS_volume_member", mib, "\x0d\xd0\x01\xc0", 0},
}

func probeMagics(v *volume) {
	for _, format := range magics {
		if !v.at(format.offset, len(format.magic)).is(0, format.magic) {
			continue
		}
		var uuid string
		if format.uuid != 0 {
			uuid = v.head.uuid(format.uuid)
		}
		v.add(format.kind, format.offset, uuid)
	}
	// DRBD keeps its metadata at the end, and may have no file system before it.
	if offset := v.size&^(4*kib-1) - 4*kib + 60; v.at(offset, 3).is(0, "\x83\x74\x02") {
		v.add("drbd", offset, "")
	}
}

const (
	extSuperblock = kib
	extMagic      = extSuperblock + 56
)

func probeExt(v *volume) {
	if !v.head.is(extMagic, "\x53\xef") {
		return
	}
	const (
		hasJournal      = 0x4
		isJournal       = 0x8
		ext3Incompat    = 0x16
		ext3ReadOnlySet = 0x7
	)
	super := v.head.slice(extSuperblock, kib)
	compat, incompat, readOnly := super.le(92, 4), super.le(96, 4), super.le(100, 4)
	kind := "ext2"
	switch {
	case incompat&isJournal != 0:
		kind = "jbd"
	case incompat&^ext3Incompat != 0 || readOnly&^ext3ReadOnlySet != 0:
		kind = "ext4"
	case compat&hasJournal != 0:
		kind = "ext3"
	}
	v.add(kind, extMagic, super.uuid(104))
}

// probeSwap looks at the end of the first page, for each page size that Linux has.
func probeSwap(v *volume) {
	for page := 4 * kib; page <= 64*kib; page *= 2 {
		switch offset := page - 10; {
		case v.head.is(offset, "SWAPSPACE2"), v.head.is(offset, "SWAP-SPACE"):
			v.add("swap", int64(offset), v.head.uuid(kib+12))
		case v.head.is(offset, "S1SUSPEND"), v.head.is(offset, "S2SUSPEND"), v.head.is(offset, "ULSUSPEND"):
			v.add("swsuspend", int64(offset), v.head.uuid(kib+12))
		}
	}
}

// probeLUKS also finds LUKS2's second header, from which cryptsetup restores a lost first one.
func probeLUKS(v *volume) {
	found := func(offset int64, magic string) bool {
		header := v.at(offset, 512)
		if !header.is(0, magic) {
			return false
		}
		v.add(LUKS, offset, identifier(strings.TrimRight(string(header.slice(168, 40)), "\x00"), maxUUID))
		return true
	}
	found(0, "LUKS\xba\xbe")
	for offset := int64(16 * kib); offset <= 4*mib; offset *= 2 {
		if found(offset, "SKUL\xba\xbe") {
			return
		}
	}
}
