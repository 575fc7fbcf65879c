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
	"github.com/stowage-dev/stowage/internal/gluster/xattr"
)

const (
	// A replica's blame is three counts of 4 bytes, for data, metadata and entries.
	// A directory's data count asks for all of its entries, and not only those noted.
	blameCounts, blameWidth = 3, 4
	// A fragment is marked dirty, with two counts of 8 bytes.
	dirtyAttribute          = "trusted.ec.dirty"
	dirtyCounts, dirtyWidth = 2, 8
)

// mark has this brick hold all of another to be missing, and checks that the mark stays.
//
// It writes what Gluster's trusted.replace-brick would. That needs a mount with quorum,
// leaves the tiebreaker out, and reports success when only one brick has the mark.
func mark(root string, own Stamp, index int) error {
	set := index / own.SetSize
	target, attribute, counts, width := root, BlameAttribute(own.Pool, index), blameCounts, blameWidth
	switch {
	case own.Index == volfile.Tiebreaker:
		target = filepath.Join(root, blamePrefix+volfile.TiebreakerName(own.Pool, set))
	case index == own.Index || set != own.Index/own.SetSize:
		return fmt.Errorf("%s is not another brick of its set, as far as it knows", Name(index))
	case own.Type == v1alpha1.PoolDisperse:
		attribute, counts, width = dirtyAttribute, dirtyCounts, dirtyWidth
	}
	value, err := readCounts(target, attribute, counts*width)
	if err != nil {
		return err
	}
	// A high bit outlasts the decrements of writes that are under way.
	for count := range slices.Chunk(value, width) {
		count[width-2] |= 1
	}
	if err := xattr.At(target).Set(attribute, value); err != nil {
		return err
	}
	gfid, err := uuidAttribute(target, GFIDAttribute)
	if err != nil {
		return err
	}
	if err := errors.Join(noteForHealing(root, gfid), syncFileSystem(root)); err != nil {
		return err
	}
	// The server takes no lock that we could share, and may have been about to write the old value back.
	time.Sleep(settleTime)
	value, readErr := readCounts(target, attribute, counts*width)
	_, statErr := os.Stat(filepath.Join(indexDir(root), gfid))
	for count := range slices.Chunk(value, width) {
		if readErr != nil || statErr != nil || !Blames(count[:width-1]) {
			return errors.Join(errors.New("the mark did not stay"), readErr, statErr)
		}
	}
	return nil
}

func noteForHealing(root, gfid string) error {
	note, err := os.OpenFile(filepath.Join(indexDir(root), gfid), os.O_CREATE|os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	return note.Close()
}

// readCounts returns size bytes even if it fails. What is not set counts as zero.
func readCounts(path, attribute string, size int) ([]byte, error) {
	counts := make([]byte, size)
	value, err := xattr.At(path).Get(attribute)
	if copy(counts, value) < len(value) {
		return counts, fmt.Errorf("%s of %s is longer than %d bytes", attribute, path, size)
	} else if xattr.Unset(err) {
		return counts, nil
	}
	return counts, err
}

// vouch fails if this brick holds any file of these bricks to be behind.
func vouch(root string, own Stamp, indexes []int) error {
	return walkIndex(indexDir(root), func(gfid string) error {
		for _, index := range indexes {
			counts, err := xattr.At(HandlePath(root, gfid)).Get(BlameAttribute(own.Pool, index))
			switch {
			case xattr.Unset(err), errors.Is(err, fs.ErrNotExist), errors.Is(err, unix.ELOOP):
			case err != nil:
				return err
			case Blames(counts):
				return fmt.Errorf("%s lacks writes to some files", Name(index))
			}
		}
		return nil
	})
}
