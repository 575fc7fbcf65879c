package brick

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/stowage-dev/stowage/internal/gluster/xattr"
)

// ReadLastWrites carries out the task.
func (h Host) ReadLastWrites(request ReadLastWrites) (writes LastWrites, err error) {
	at, err := h.reach(request.Place, false)
	if errors.Is(err, errBlank) {
		return writes, nil
	} else if err != nil {
		return writes, err
	}
	defer func() { err = errors.Join(err, at.close()) }()
	stamp, stampErr := stampOn(at.root)
	blames, blamesErr := sampleBlames(at.root)
	files := request.Of
	if files == nil {
		files, err = beingWritten(at.root)
	}
	if err := errors.Join(err, stampErr, blamesErr, checkGFIDs(files)); err != nil {
		return writes, err
	}
	writes = LastWrites{Stamped: stamp != nil, Blames: len(blames) > 0, Changed: map[string]int64{}, More: len(files) > MaxLastWrites}
	for _, gfid := range files[:min(len(files), MaxLastWrites)] {
		writes.Changed[gfid] = lastChange(HandlePath(at.root, gfid))
	}
	return writes, nil
}

func checkGFIDs(files []string) error {
	if at := slices.IndexFunc(files, func(gfid string) bool { return uuid.Validate(gfid) != nil }); at >= 0 {
		return fmt.Errorf("%q is no gfid", files[at])
	}
	return nil
}

func beingWritten(root string) (files []string, err error) {
	err = walkIndex(writingIndexDir(root), func(gfid string) error {
		counts, err := readCounts(HandlePath(root, gfid), writingAttribute, blameCounts*blameWidth)
		if Blames(counts) {
			files = append(files, gfid)
		}
		if errors.Is(err, fs.ErrNotExist) { // the index outlives a deleted file
			return nil
		}
		return err
	})
	return files, err
}

// lastChange is the ctime that the client gave every replica, or 0.
func lastChange(file string) int64 {
	var times struct {
		Version              uint8
		Flags                uint64
		Seconds, Nanoseconds int64
	}
	value, _ := xattr.At(file).Get(timesAttribute)
	if _, err := binary.Decode(value, binary.BigEndian, &times); err != nil {
		return 0
	}
	return time.Unix(times.Seconds, times.Nanoseconds).UnixNano()
}

// BlameLastWrites carries out the task.
func (h Host) BlameLastWrites(request BlameLastWrites) (err error) {
	at, err := h.reach(request.Place, true)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, at.close()) }()
	stamp, stampErr := stampOn(at.root)
	inUse, servedErr := served(at.root)
	if err := errors.Join(stampErr, servedErr, checkGFIDs(request.Files)); err != nil {
		return err
	}
	if stamp == nil || stamp.VolumeID != request.VolumeID || inUse {
		return fmt.Errorf("it is not a stopped brick of volume %s, and is left as it is", request.VolumeID)
	}
	for _, gfid := range request.Files {
		file := HandlePath(at.root, gfid)
		counts, err := readCounts(file, writingAttribute, blameCounts*blameWidth)
		if err == nil && Blames(counts) {
			err = errors.Join(xattr.At(file).Set(BlameAttribute(stamp.Pool, request.Behind), counts), noteForHealing(at.root, gfid))
		}
		if err != nil {
			return err
		}
	}
	return syncFileSystem(at.root)
}
