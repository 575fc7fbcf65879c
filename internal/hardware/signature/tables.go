package signature

import "slices"

const (
	mbrEntries = 446
	mbrMagic   = 510
)

// probeTables finds partition tables. The backup GPT counts by itself, because tools restore the table from it.
func probeTables(v *volume) {
	for _, offset := range []int64{512, 4 * kib, v.size - 512, v.size - 4*kib} {
		header := v.at(offset, 92)
		if !header.is(0, "EFI PART") {
			continue
		}
		guid := slices.Clone(header.slice(56, 16))
		for _, littleEndian := range []block{guid[:4], guid[4:6], guid[6:8]} {
			slices.Reverse(littleEndian)
		}
		v.add(GPT, offset, guid.uuid(0))
	}
	const protective = 0xee
	switch {
	case !v.head.is(mbrMagic, "\x55\xaa"):
	case v.head.le(mbrEntries+4, 1) == protective:
		v.add("PMBR", mbrMagic, "")
	case !v.has("vfat", "ntfs", "exfat", "BitLocker"): // their boot sectors end in the same two bytes
		v.add(MBR, mbrMagic, "")
	}
}
