package signature

import (
	"bytes"
	"slices"
)

const mdMagic = 0xa92b4efc

func probeRAID(v *volume) {
	// The superblocks of md 1.1, 1.2, 1.0 and 0.90.
	for _, offset := range []int64{0, 4 * kib, (v.size - 8*kib) &^ (4*kib - 1), v.size&^(64*kib-1) - 64*kib} {
		super := v.at(offset, 64)
		switch {
		case super.le(0, 4) != mdMagic && super.be(0, 4) != mdMagic:
		case super.le(4, 4) == 1:
			v.add(RAID, offset, super.uuid(16))
		default:
			words := slices.Concat(super.slice(20, 4), super.slice(52, 12))
			if super.le(0, 4) == mdMagic {
				for word := range slices.Chunk(words, 4) {
					slices.Reverse(word)
				}
			}
			v.add(RAID, offset, words.uuid(0))
		}
	}
	// Firmware RAID, which md assembles too.
	tail := v.at(v.size-kib, kib)
	if tail.is(0, "Intel Raid ISM Cfg Sig. ") {
		v.add("isw_raid_member", v.size-kib, "")
	}
	if tail.is(512, "\xde\x11\xde\x11") {
		v.add("ddf_raid_member", v.size-512, "")
	}
}

const (
	zfsLabelSize  = 256 * kib
	zfsConfig     = 16 * kib
	zfsUberblocks = 128 * kib
)

// probeZFS looks at all four labels. Older versions of wipefs leave a label's
// configuration and erase uberblocks until fewer than four remain, so a pool
// member needs both. Spares and cache devices never have uberblocks.
func probeZFS(v *volume) {
	const (
		enoughUberblocks = 4
		spare, cache     = 3, 4
	)
	end := v.size &^ (zfsLabelSize - 1)
	var labels []int64
	uberblocks, auxiliary := 0, false
	for _, label := range []int64{0, zfsLabelSize, end - 2*zfsLabelSize, end - zfsLabelSize} {
		config := v.at(label+zfsConfig, 4*kib)
		state, ok := zfsState(config)
		if !ok {
			continue
		}
		labels = append(labels, label)
		auxiliary = auxiliary || state == spare || state == cache
		uberblocks += countUberblocks(v.at(label+zfsUberblocks, zfsLabelSize-zfsUberblocks))
	}
	if auxiliary || uberblocks >= enoughUberblocks {
		for _, label := range labels {
			v.add(ZFS, label+zfsConfig, "")
		}
	}
}

// zfsState finds the pool's state in a label's XDR-encoded list of names and values.
func zfsState(config block) (state uint64, ok bool) {
	const xdr, pair = 1, "\x00\x00\x00\x05state\x00\x00\x00" + "\x00\x00\x00\x08" + "\x00\x00\x00\x01"
	at := bytes.Index(config, []byte(pair))
	return config.be(at+len(pair), 8), at >= 0 && config.le(0, 1) == xdr
}

func countUberblocks(ring block) (count int) {
	const magic = 0x00bab10c
	for offset := 0; offset < len(ring); offset += kib {
		if ring.le(offset, 8) == magic || ring.be(offset, 8) == magic {
			count++
		}
	}
	return count
}
