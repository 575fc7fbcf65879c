package brick

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
)

const (
	// A replica's blame is three counts of 4 bytes, for data, metadata and entries.
	// A directory's data count asks for all of its entries, and not only those noted.
	blameCounts, blameWidth = 3, 4
	// A fragment is marked dirty, with two counts of 8 bytes.
	dirtyAttribute          = "trusted.ec.dirty"
	dirtyCounts, dirtyWidth = 2, 8
)

func blameAttribute(stamp Stamp, index int) string {
	return "trusted.afr." + volfile.ClientName(stamp.Pool, index)
}

// mark has this brick hold all of another to be missing, and checks that the mark stays.
//
// It writes what Gluster's trusted.replace-brick would. That needs a mount with quorum,
// leaves the tiebreaker out, and reports success when only one brick has the mark.
func mark(root string, own Stamp, index int) error {
	set := index / own.SetSize
	target, attribute, counts, width := root, blameAttribute(own, index), blameCounts, blameWidth
	switch {
	case own.Index == volfile.Tiebreaker:
		target = filepath.Join(root, "trusted.afr."+volfile.TiebreakerName(own.Pool, set))
	case index == own.Index || set != own.Index/own.SetSize:
		return fmt.Errorf("%s is not another brick of its set, as far as it knows", Name(index))
	case own.Type == v1alpha1.PoolDisperse:
		attribute, counts, width = dirtyAttribute, dirtyCounts, dirtyWidth
	}
	value := make([]byte, counts*width)
	if _, err := unix.Getxattr(target, attribute, value); err != nil && !errors.Is(err, unix.ENODATA) {
		return fmt.Errorf("read %s of %s: %w", attribute, target, err)
	}
	// A high bit outlasts the decrements of writes that are under way.
	for count := range slices.Chunk(value, width) {
		count[width-2] |= 1
	}
	if err := unix.Setxattr(target, attribute, value, 0); err != nil {
		return fmt.Errorf("set %s on %s: %w", attribute, target, err)
	}
	gfid, err := uuidAttribute(target, gfidAttribute)
	if err != nil {
		return err
	}
	entry := filepath.Join(indexDir(root), gfid)
	note, err := os.OpenFile(entry, os.O_CREATE|os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	if err := errors.Join(note.Close(), syncFileSystem(root)); err != nil {
		return err
	}
	// The server takes no lock that we could share, and may have been about to write the old value back.
	time.Sleep(settleTime)
	_, readErr := unix.Getxattr(target, attribute, value)
	_, statErr := os.Stat(entry)
	for count := range slices.Chunk(value, width) {
		if readErr != nil || statErr != nil || slices.Max(count[:width-1]) == 0 {
			return errors.Join(errors.New("the mark did not stay"), readErr, statErr)
		}
	}
	return nil
}

// vouch fails if this brick holds any file of these bricks to be behind.
func vouch(root string, own Stamp, indexes []int) error {
	value := make([]byte, blameCounts*blameWidth)
	return walkIndex(root, func(gfid string) error {
		for _, index := range indexes {
			n, err := unix.Getxattr(filepath.Join(root, metaDir, gfid[:2], gfid[2:4], gfid), blameAttribute(own, index), value)
			switch {
			case errors.Is(err, unix.ENODATA), errors.Is(err, fs.ErrNotExist), errors.Is(err, unix.ELOOP):
			case err != nil:
				return fmt.Errorf("read the blame of file %s: %w", gfid, err)
			case n > 0 && slices.Max(value[:n]) > 0:
				return fmt.Errorf("%s lacks writes to some files", Name(index))
			}
		}
		return nil
	})
}
